//! The files that inputs stand for. In a folder, each is a document, and its sub-folder is its genre.

use std::path::Path;

use talweg_session::Session;
use talweg_text::{Input, TextError, format_extension, office};

use crate::{Result, Warning};

pub(crate) struct TextFile {
    pub input: Input,
    /// These two are from its place in a folder.
    pub document: Option<String>,
    pub genre: Option<String>,
}

pub(crate) fn text_files(inputs: &[Input], session: &Session) -> Result<Vec<TextFile>> {
    let mut all = Vec::new();
    for input in inputs {
        if !input.is_folder() {
            all.push(TextFile { input: input.clone(), document: None, genre: None });
            continue;
        }
        let is_text =
            |file: &Input| ["txt", office::DOCUMENT].contains(&&*format_extension(file.as_ref()));
        let (texts, others): (Vec<_>, Vec<_>) = input.files()?.into_iter().partition(is_text);
        if let Some(first) = others.first() {
            session.warn(Warning::NotTexts { count: others.len(), example: first.to_string() });
        }
        if texts.is_empty() {
            return Err(TextError::EmptyFolder(input.to_string()).into());
        }
        for file in texts {
            let path: &Path = file.as_ref();
            let parts =
                path.strip_prefix(input).unwrap_or(path).iter().map(|part| part.to_string_lossy());
            let parts: Vec<String> = parts.map(Into::into).collect();
            // Two folders may have files of one name.
            let document = Some(if inputs.len() > 1 { file.to_string() } else { parts.join("/") });
            all.push(TextFile {
                input: file,
                document,
                genre: (parts.len() > 1).then(|| parts[0].clone()),
            });
        }
    }
    Ok(all)
}
