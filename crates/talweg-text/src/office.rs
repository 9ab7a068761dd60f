//! Excel's workbooks and Word's documents. The first are read as CSV, and the second as plain text,
//! so all that holds for those holds for them.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufReader, Seek};

use calamine::{Data, Reader, SheetType, SheetVisible, Xlsx};
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::Event;
use zip::ZipArchive;

pub const WORKBOOK: &str = "xlsx";
pub const DOCUMENT: &str = "docx";
/// Both are held in memory.
const MOST_BYTES: usize = 1 << 30;
const MOST_COLUMNS: u32 = 1 << 14;
const MOST_ROWS: u32 = 1 << 20;

type Parsed<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// Of a file with one of the two `extension`s.
pub(crate) fn text_of(mut file: File, extension: &str) -> io::Result<String> {
    let mut convert = || {
        let mut archive = ZipArchive::new(&file)?;
        check_size(archive.decompressed_size().unwrap_or(0).try_into().unwrap_or(usize::MAX))?;
        if extension == DOCUMENT {
            return paragraphs(BufReader::new(archive.by_name("word/document.xml")?));
        }
        file.rewind()?;
        first_sheet(Xlsx::new(BufReader::new(&file))?)
    };
    convert().map_err(|cause| {
        io::Error::other(format!(
            "it is not a readable .{extension} file ({cause}). Save it again, without a password"
        ))
    })
}

fn check_size(bytes: usize) -> Parsed<()> {
    if bytes > MOST_BYTES { Err("it holds over 1 GiB".into()) } else { Ok(()) }
}

/// The first that is shown and has any cells.
fn first_sheet(mut book: Xlsx<BufReader<&File>>) -> Parsed<String> {
    for sheet in book.sheets_metadata().to_vec() {
        if sheet.visible != SheetVisible::Visible || sheet.typ != SheetType::WorkSheet {
            continue;
        }
        let (mut reader, mut cells, mut bytes) =
            (book.worksheet_cells_reader(&sheet.name)?, Vec::new(), 0);
        while let Some(cell) = reader.next_cell()? {
            let (place @ (row, column), text) =
                (cell.get_position(), Data::from(cell.get_value().clone()).to_string());
            if row >= MOST_ROWS || column >= MOST_COLUMNS {
                return Err("a cell lies outside the sheet".into());
            }
            bytes += text.len();
            check_size(bytes)?;
            cells.extend((!text.is_empty()).then_some((place, text)));
        }
        if !cells.is_empty() {
            return as_csv(cells);
        }
    }
    Ok(String::new())
}

/// Each of the `cells` has its row and its column.
fn as_csv(mut cells: Vec<((u32, u32), String)>) -> Parsed<String> {
    cells.sort_by_key(|cell| cell.0);
    let width = cells.iter().map(|cell| cell.0.1).max().unwrap_or(0) as usize + 1;
    let (mut csv, mut last) = (String::new(), 0);
    for own in cells.chunk_by(|a, b| a.0.0 == b.0.0) {
        let mut row = vec![String::new(); width];
        for ((_, column), text) in own {
            row[*column as usize] = format!("\"{}\"", text.replace('"', "\"\""));
        }
        // Empty rows keep their lines, so that a message names the right row.
        csv += &"\n".repeat((own[0].0.0 - std::mem::replace(&mut last, own[0].0.0)) as usize);
        csv += &row.join(",");
        check_size(csv.len())?;
    }
    Ok(csv + "\n")
}

/// The body as it reads with all tracked changes accepted, with a blank line after each paragraph.
fn paragraphs(xml: impl io::BufRead) -> Parsed<String> {
    // A paragraph's settings list its tab stops, a text box is there twice, and so is moved text.
    const UNREAD: [&[u8]; 4] = [b"pPr", b"Fallback", b"del", b"moveFrom"];
    let (mut events, mut buffer) = (quick_xml::Reader::from_reader(xml), Vec::new());
    let (mut text, mut is_in_text) = (String::new(), false);
    loop {
        match events.read_event_into(&mut buffer)? {
            Event::Start(tag) if UNREAD.contains(&tag.local_name().as_ref()) => {
                events.read_to_end_into(tag.name(), &mut Vec::new())?;
            }
            Event::Start(tag) | Event::Empty(tag) if tag.local_name().as_ref() != b"t" => {
                text += match tag.local_name().as_ref() {
                    b"tab" => "\t",
                    b"br" | b"cr" => "\n",
                    b"noBreakHyphen" => "-",
                    _ => "",
                }
            }
            Event::Start(_) => is_in_text = true,
            Event::Text(own) if is_in_text => text += &own.decode()?,
            Event::GeneralRef(own) if is_in_text => match own.resolve_char_ref()? {
                Some(character) => text.push(character),
                None => text += resolve_predefined_entity(&own.decode()?).unwrap_or_default(),
            },
            Event::End(tag) => {
                is_in_text = false;
                if tag.local_name().as_ref() == b"p" && !text.is_empty() && !text.ends_with("\n\n")
                {
                    text += "\n\n";
                }
            }
            Event::Eof => return Ok(text),
            _ => {}
        }
        check_size(text.len())?;
        buffer.clear();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_document_reads_as_it_is_shown() {
        let xml = r#"<w:body><w:p><w:pPr><w:tabs><w:tab w:pos="1"/></w:tabs></w:pPr><w:r><w:t>Ri</w:t></w:r>
            <w:del><w:r><w:delText>x</w:delText><w:br/></w:r></w:del><w:ins><w:r><w:t xml:space="preserve">ver &amp; w&#233;ir</w:t></w:r></w:ins></w:p>
            <w:p/><w:p><w:r><w:instrText>PAGE</w:instrText><w:t>a</w:t><w:tab/><w:t>b</w:t><w:br/><w:t>c</w:t></w:r></w:p></w:body>"#;
        assert_eq!(super::paragraphs(xml.as_bytes()).unwrap(), "River & wéir\n\na\tb\nc\n\n");
    }
}
