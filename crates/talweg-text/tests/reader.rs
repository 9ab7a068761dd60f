use std::io::{self, Cursor, Read, Write};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use talweg_text::{LineFault, LineReader, MAX_LINE_BYTES, TextError};

type Line = Result<String, (u64, LineFault)>;

fn lines_of(bytes: impl Read + Send + 'static, encoding: &str) -> Result<Vec<Line>, TextError> {
    let mut reader = LineReader::new("text".into(), bytes, encoding.parse()?)?;
    let mut lines = Vec::new();
    loop {
        match reader.next_line() {
            Ok(Some(line)) => lines.push(Ok(line.into())),
            Ok(None) => return Ok(lines),
            Err(TextError::Line { line, fault, .. }) => lines.push(Err((line, fault))),
            Err(error) => return Err(error),
        }
    }
}

fn read(bytes: &[u8], encoding: &str) -> Vec<Line> {
    lines_of(Cursor::new(bytes.to_vec()), encoding).unwrap()
}

fn good(lines: &[&str]) -> Vec<Line> {
    lines.iter().map(|&line| Ok(line.into())).collect()
}

fn compressed(text: &[u8]) -> [Vec<u8>; 3] {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(text).unwrap();
    let (xz, zstd) = (liblzma::encode_all(text, 1), zstd::encode_all(text, 1));
    [gzip.finish(), xz, zstd].map(Result::unwrap)
}

#[test]
fn line_ends_marks_and_encodings_give_the_same_lines() {
    let expected = good(&["café", "", "b"]);
    let utf16: Vec<_> = "café\n\nb\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read("café\n\nb\n".as_bytes(), "utf-8"), expected);
    assert_eq!(read("\u{feff}café\r\n\r\nb".as_bytes(), "utf-8"), expected);
    assert_eq!(read(b"caf\xe9\n\nb\n", "latin-1"), expected);
    assert_eq!(read(&utf16, "utf-16le"), expected);
    assert_eq!(read(&[&[0xff, 0xfe], &utf16[..]].concat(), "utf-8"), expected);
}

#[test]
fn very_short_texts_are_read() {
    assert_eq!(read(b"", "utf-8"), good(&[]));
    assert_eq!(read(b"a", "utf-8"), good(&["a"]));
    assert_eq!(read(b"BZh is no bzip2", "utf-8"), good(&["BZh is no bzip2"]));
}

#[test]
fn joined_compressed_files_are_read_to_the_end() {
    for (first, second) in compressed(b"one\n").into_iter().zip(compressed(b"two\n")) {
        assert_eq!(read(&[first, second].concat(), "utf-8"), good(&["one", "two"]));
    }
}

#[test]
fn a_cut_off_compressed_file_is_an_error() {
    for mut bytes in compressed(&b"one two three\n".repeat(50)) {
        bytes.truncate(bytes.len() - 5);
        assert!(matches!(lines_of(Cursor::new(bytes), "utf-8"), Err(TextError::Read { .. })));
    }
}

#[test]
fn faults_name_their_line_and_reading_goes_on() {
    let faults = [Err((2, LineFault::BadBytes("UTF-8"))), Err((3, LineFault::Binary))];
    let expected: Vec<_> = good(&["a"]).into_iter().chain(faults).chain(good(&["z"])).collect();
    assert_eq!(read(b"a\ncaf\xe9\nx\0y\nz\n", "utf-8"), expected);
    assert_eq!(read(b"\x81\n", "shift_jis"), [Err((1, LineFault::BadBytes("Shift_JIS")))]);
}

#[test]
fn a_carriage_return_ends_lines_only_where_it_is_the_rule() {
    assert_eq!(read(b"a\r\rb\rc\r\nd", "utf-8"), good(&["a", "", "b", "c", "d"]));
    assert_eq!(read(b"a\rb\nc\n", "utf-8"), good(&["a\rb", "c"]));
    assert_eq!(read(b"a\nb\rc\rd\re\n", "utf-8"), good(&["a", "b\rc\rd\re"]));
}

#[test]
fn a_file_that_expands_without_end_is_refused_unless_it_is_streamed() {
    let bytes = compressed(&b"the river\n".repeat(1 << 20))[2].clone();
    assert!(matches!(lines_of(Cursor::new(bytes.clone()), "utf-8"), Err(TextError::Expands(_))));
    let lines = LineReader::new("text".into(), Cursor::new(bytes), Default::default()).unwrap();
    let mut documents = talweg_text::DocumentReader::new(lines, &Default::default()).unwrap();
    assert_eq!(std::iter::from_fn(|| documents.next_document().unwrap()).count(), 1 << 20);
}

#[test]
fn the_line_limit_is_exact() {
    for (extra, is_allowed) in [(0, true), (1, false), (2, false), (1000, false)] {
        let long = io::repeat(b'a').take((MAX_LINE_BYTES + extra) as u64);
        let lines = lines_of(long.chain(&b"\r\nnext\n"[..]), "utf-8").unwrap();
        assert_eq!(lines[0].is_ok(), is_allowed);
        assert_eq!(lines[1..], good(&["next"]));
    }
}

#[test]
fn an_endless_line_is_refused() {
    let mut reader = LineReader::new("text".into(), io::repeat(b'a'), Default::default()).unwrap();
    assert!(matches!(reader.next_line(), Err(TextError::Line { fault: LineFault::TooLong, .. })));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn lines_are_those_of_the_standard_library(text in "([a-cé語 \t]{0,5}(\n|\r\n)){0,6}[a-c]{0,2}") {
        prop_assert_eq!(read(text.as_bytes(), "utf-8"), good(&text.lines().collect::<Vec<_>>()));
    }

    #[test]
    fn carriage_returns_alone_give_the_same_lines(text in "[aé]{1,3}\n[aé]([aé]{0,3}\n){0,6}a?") {
        prop_assert_eq!(read(text.replace('\n', "\r").as_bytes(), "utf-8"), read(text.as_bytes(), "utf-8"));
    }

    #[test]
    fn any_bytes_give_one_result_a_line(rest: Vec<u8>) {
        let bytes = [b"abc\n", &rest[..], b"\n"].concat();
        prop_assert_eq!(read(&bytes, "utf-8").len(), bytes.iter().filter(|&&b| b == b'\n').count());
    }
}
