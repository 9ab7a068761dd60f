//! The fields of each command's options. `options.py` gives their types to Python.

use pyo3::prelude::*;
use talweg::{clause, ctc, lm, metrics, read, rescore, tm, wer};

use crate::keywords::{Keywords, Value, choice};

pub trait Options: clap::Args + Sync {
    fn of(keywords: &Keywords) -> PyResult<Self>;
}

/// Fields come first, then the structs that are flattened in, then fields that no keyword sets. A
/// field that is left out does not compile.
macro_rules! options {
    ($($type:ty { $($field:ident),* $(; $($part:ident),* $(; $($unset:ident),*)?)? })*) => {$(
        impl Options for $type {
            fn of(keywords: &Keywords) -> PyResult<Self> {
                Ok(Self {
                    $($field: keywords.take(stringify!($field))?,)*
                    $($($part: Options::of(keywords)?,)* $($($unset: Default::default(),)*)?)?
                })
            }
        }
    )*};
}

options! {
    talweg::InfoOptions { model, verify }
    talweg::RunOptions { output, time_limit, epochs, steps, resume, init, seed, report }
    talweg::TextFormat { field, layout, encoding }
    clause::EncoderOptions { encoder, freeze, encoder_rate }

    lm::TrainOptions {
        texts, shares, dev, subwords, bpe, preprocess, reverse, vocab, min_count;
        run, words, format, model, network;
        two_sided, default_order
    }
    lm::WordOptions { tokenizer, lowercase }
    lm::ModelOptions {
        arch, output_layer, order, self_normalize, normalizer_weight, prune, memory, cell, across_lines,
        pooling, spaces, initialization
    }
    lm::NetworkOptions {
        embedding_dim, no_taper, hidden, activation, output_dim, shortlist, classes, tree,
        tree_depth, batch_size, learning_rate, dropout, weight_decay
    }
    lm::TextOptions { model, text, on_error; format }
    lm::EvalOptions { across_lines; input, cutting }
    lm::CuttingOptions { subwords, preprocess }
    lm::SampleOptions { model, count, seed }
    lm::PruneOptions { model, output, max_ngrams }
    lm::ScoreOptions { fast, words, prefix; scoring }
    lm::NextOptions { model, words, top }
    lm::MixOptions { models, dev, shares, output; format }
    lm::FilterOptions {
        model, documents, more_documents, output, dropped, max_perplexity, min_perplexity, keep,
        max_oovs, against, max_difference, label, min_probability, tokens, buckets, bucket_limits, prefix, on_error, fast;
        cutting, format
    }
    lm::SpaceOptions { model, space }
    lm::VectorsOptions { output, binary, report; source }
    lm::NeighborsOptions { words, top; source }
    lm::SimilarityOptions { pairs, encoding; source }
    lm::InfluenceOptions { report; input }
    lm::QuantizeOptions { model, output }
    lm::ImportOptions { arpa, output, encoding; words, cutting }
    lm::ExportOptions { model, output, max_ngrams, text, samples, seed; format }

    tm::PairOptions { source, target, alignment, swap_alignment, encoding, on_error }
    tm::TrainOptions { dev, units, order, min_count; pairs, run, words, network }
    tm::ScoreOptions { model; pairs }

    rescore::ListOptions {
        nbest, references, kaldi, in_order, beams, source, recombine, write_nbest, report, encoding, fast
    }
    rescore::TuneOptions {
        models, metric, output, feature, tokenize, lowercase, normalize, restarts, seed; list
    }
    rescore::ApplyOptions { weights, lm_weight, word_bonus, models, allow_other_models; list }

    ctc::DecoderOptions { emissions, vocab, model, beam_width, hotwords, hotword_weight, fast; cutting }
    ctc::DecodeOptions { weights, alpha, beta, nbest, words; decoder }
    ctc::TuneOptions { references, output, kaldi, in_order, encoding; decoder }

    metrics::Pairing {
        format, kaldi, in_order, reference_field, hypothesis_field, blank_references, encoding
    }
    metrics::WerOptions {
        reference, hypotheses, characters, words, normalize, english, like, by, top, show_errors, report;
        pairing
    }
    metrics::BleuOptions { references, hypothesis, tokenize, lowercase; pairing }

    wer::InputOptions {
        manifests, hyp, hyp_field, ref_field, audio_field, format, blank_references, encoding, on_error
    }
    wer::TrainOptions {
        dev, normalize, characters, save_features, no_audio, text_only, confidence, encoder, language,
        tags, lexicon, lm, vectors, arch, head, label, networks, optimizer, learning_rate, batch_size;
        run, input
    }
    wer::PredictOptions {
        model, words, summary, by, worst, prefix, interval, confidence, encoder, language, report;
        input; tables_only
    }
    wer::SampleOptions { count, seed; input }
    wer::EstimateOptions {
        checked, model, by, width, confidence, predicted, normalize, characters, report; input
    }
    wer::EvalOptions { model, by, interval, report; input }
    wer::ProbeOptions { model, label, test, seed, report; input }

    clause::InputOptions {
        text_field, label_field, doc_field, genre_field, genre, format, encoding, on_error
    }
    clause::ModelOptions {
        arch, one_vs_rest, no_segmenter, no_context, networks, search, hidden, layers, optimizer,
        learning_rate, l2, dropout, batch_size
    }
    clause::TrainOptions { data, dev, vectors, distill; run, input, model, encoder }
    clause::TagOptions {
        inputs, model, segment, lines, uncertain_first, any_language, prefix, report; input; added_fields
    }
    clause::EvalOptions { data, model, other_label, documents, report; input }
    clause::AnalyzeOptions { data, model, tags, top, table, any_language, report; input }
    clause::QuantizeOptions { model, output }

    read::InputOptions {
        text_field, question_field, answer_field, candidates_field, doc_field, format, slots,
        encoding, on_error
    }
    read::ModelOptions {
        arch, networks, hidden, hops, filters, learning_rate, l2, dropout, batch_size
    }
    read::ProtocolOptions { protocol, corrupted, exact, patience }
    read::TrainOptions { data, dev, vectors; run, input, masking, model, encoder }
    read::AnswerOptions {
        data, model, document, question, candidates, threshold, probabilities, prefix;
        input; no_added_fields, as_columns
    }
    read::EvalOptions { data, model, masked, report; input }
    read::ExplainOptions { report; answer }
}

macro_rules! choices {
    ($($type:ty),*) => {$(
        impl Value for $type {
            fn of(value: &Bound<PyAny>, arg: &clap::Arg) -> Result<Self, String> {
                choice(value, arg)
            }
        }
    )*};
}

choices! {
    talweg::Layout, talweg::OnError, talweg::Splitting, lm::ModelKind, lm::OutputLayer, lm::Cell,
    lm::Pooling, lm::Spaces, lm::Initialization, lm::Nonlinearity, lm::TreeKind, lm::Space,
    tm::Units, rescore::Metric, metrics::BleuTokenizer, metrics::TranscriptFormat,
    metrics::BlankReferences, metrics::Convention, wer::Architecture, wer::Head, clause::Format,
    talweg::Preprocess, clause::Optimizer, read::Architecture, read::Format, read::Protocol, read::Slots
}
