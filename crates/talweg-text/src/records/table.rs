//! CSV and TSV, as people and spreadsheets save them.

use csv_core::{ReadFieldResult, ReaderBuilder};

use super::Record;
use super::record::is_same_name;
use crate::{LineFault, LineReader, MAX_LINE_BYTES, TextError};

const SEPARATORS: [u8; 4] = *b"\t,;|";
/// Titles and notes may stand above the header.
const MOST_LINES_ABOVE_HEADER: u64 = 30;

pub(super) struct TableRecords {
    pub reader: LineReader,
    cells: CellParser,
    columns: Vec<String>,
}

impl TableRecords {
    pub fn new(mut reader: LineReader, wanted: &[&str]) -> Result<Self, TextError> {
        let mut parsers = SEPARATORS.map(CellParser::new);
        let is_wanted = |cell: &String| wanted.iter().any(|name| is_same_name(cell, name));
        let mut first_line = None;
        while reader.line_number() <= MOST_LINES_ABOVE_HEADER {
            let Some(line) = reader.next_line()? else { break };
            let splits =
                parsers.iter_mut().filter_map(|cells| Some((cells.split(line)?, cells.separator)));
            let headers = splits.filter(|(cells, _)| cells.iter().any(is_wanted));
            if let Some((columns, separator)) =
                headers.min_by_key(|(cells, _)| usize::MAX - cells.len())
            {
                let columns: Vec<String> = columns.iter().map(|name| name.trim().into()).collect();
                let is_repeated = |(index, name): &(usize, &String)| {
                    !name.is_empty() && columns[..*index].contains(name)
                };
                if let Some((_, name)) = columns.iter().enumerate().find(is_repeated) {
                    return Err(
                        reader.malformed(format!("two columns are named {name:?}. Rename one"))
                    );
                }
                return Ok(Self { reader, cells: CellParser::new(separator), columns });
            }
            if first_line.is_none() && !line.trim().is_empty() {
                first_line = Some(line.chars().take(100).collect::<String>());
            }
        }
        let Some(line) = first_line else {
            return Err(LineFault::Malformed("the table is empty".into()).at(reader.name(), 1));
        };
        let splits = parsers.iter_mut().filter_map(|cells| cells.split(&line));
        let columns = splits.max_by_key(Vec::len).unwrap_or_else(|| vec![line.clone()]);
        let found = columns.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
        Err(LineFault::MissingField { wanted: wanted[0].into(), found }.at(reader.name(), 1))
    }

    pub fn next(&mut self) -> Result<Option<Record>, TextError> {
        let is_blank = |cell: &String| cell.trim().is_empty();
        loop {
            let line = self.reader.line_number() + 1;
            let Some(cells) = self.next_row(line)? else { return Ok(None) };
            let is_header = cells.iter().map(|cell| cell.trim()).eq(&self.columns);
            if cells.iter().all(is_blank) || is_header && cells.len() > 1 {
                continue;
            }
            let named =
                self.columns.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
            if cells.len() < named || !cells[named..].iter().all(is_blank) {
                return Err(self.reader.malformed(format!(
                    "the row has {} cells, and the header {named}. A cell that holds the separator \
                     needs quotes",
                    cells.len()
                )));
            }
            let fields = self.columns.iter().zip(cells).filter(|(name, _)| !name.is_empty());
            return Ok(Some(
                fields.fold(Record::at(line), |record, (name, cell)| record.with(name, &cell)),
            ));
        }
    }

    fn next_row(&mut self, line: u64) -> Result<Option<Vec<String>>, TextError> {
        let Some(mut row) = self.reader.next_line()?.map(String::from) else { return Ok(None) };
        let mut may_be_closed = true;
        loop {
            let cells = if may_be_closed { self.cells.split(&row) } else { None };
            if cells.is_some() && !self.cells.ran_astray {
                return Ok(cells);
            }
            match self
                .reader
                .next_line()
                .map_err(TextError::derailing)?
                .filter(|_| cells.is_none() && row.len() <= MAX_LINE_BYTES)
            {
                Some(more) => {
                    may_be_closed = more.matches('"').count() % 2 == 1;
                    row.extend(["\n", more]);
                }
                None => {
                    let fault =
                        "a quote opens here and is never closed. Write \"\" for a quote in a cell";
                    return Err(LineFault::Malformed(fault.into())
                        .at(self.reader.name(), line)
                        .derailing());
                }
            }
        }
    }
}

struct CellParser {
    separator: u8,
    parser: Box<csv_core::Reader>,
    /// Whether a quote of the last row ran on to a later line, and did not end a cell there.
    ran_astray: bool,
}

impl CellParser {
    fn new(separator: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(separator).terminator(csv_core::Terminator::Any(b'\n'));
        Self { separator, parser: Box::new(builder.build()), ran_astray: false }
    }

    /// The cells of a row, or `None` if a quote is still open at its end.
    fn split(&mut self, row: &str) -> Option<Vec<String>> {
        self.parser.reset();
        self.ran_astray = false;
        let row = format!("{row}\n");
        let (mut rest, mut buffer, mut cells) = (&row[..], vec![0; row.len()], Vec::new());
        while rest != "\n" || !cells.is_empty() {
            let (result, read, written) = self.parser.read_field(rest.as_bytes(), &mut buffer);
            let ReadFieldResult::Field { record_end } = result else { return None };
            // Tables that are not written by a spreadsheet leave `"Yes," she said` as it stands.
            let written_as = &rest[..read - 1];
            let is_quoted = written_as.trim_end().ends_with('"');
            self.ran_astray |= !is_quoted && written_as.contains('\n');
            cells.push(if is_quoted {
                String::from_utf8_lossy(&buffer[..written]).into()
            } else {
                written_as.into()
            });
            rest = &rest[read..];
            if record_end {
                break;
            }
        }
        Some(cells)
    }
}
