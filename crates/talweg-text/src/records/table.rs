//! CSV and TSV, as people and spreadsheets save them.

use csv_core::{ReadFieldResult, ReaderBuilder};
use foldhash::HashSet;

use super::Record;
use super::record::is_same_name;
use super::totals::Totals;
use crate::{LineFault, LineReader, MAX_LINE_BYTES, TextError};

const SEPARATORS: [u8; 4] = *b"\t,;|";
/// Titles and notes may stand above the header.
const MOST_LINES_ABOVE_HEADER: u64 = 30;

pub(super) struct TableRecords {
    pub reader: LineReader,
    cells: CellParser,
    columns: Vec<String>,
    totals: Totals,
    /// The reader's last line, if it was read ahead and is still to be used.
    read_ahead: Option<String>,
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
            let widest = headers.min_by_key(|(cells, _)| usize::MAX - cells.len());
            if let Some((columns, separator)) = widest {
                let columns: Vec<String> = columns.iter().map(|name| name.trim().into()).collect();
                let mut seen = HashSet::default();
                let mut named = columns.iter().filter(|name| !name.is_empty());
                if let Some(name) = named.find(|&name| !seen.insert(name)) {
                    let fault = format!("two columns are named {name:?}. Rename one");
                    return Err(reader.malformed(fault));
                }
                let totals = Totals::new(columns.iter().map(is_wanted).collect());
                let cells = CellParser::new(separator);
                return Ok(Self { reader, cells, columns, totals, read_ahead: None });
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
            let line = self.reader.line_number() + u64::from(self.read_ahead.is_none());
            let Some(cells) = self.next_row(line)? else { return Ok(None) };
            let is_header = cells.iter().map(|cell| cell.trim()).eq(&self.columns);
            let repeats_header = is_header && cells.len() > 1;
            if cells.iter().all(is_blank) || repeats_header || self.totals.are_in(&cells) {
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
            let with_cell = |record: Record, (name, cell): (&String, _)| record.with(name, &cell);
            return Ok(Some(fields.fold(Record::at(line), with_cell)));
        }
    }

    /// Most TSV, such as Common Voice's, has no quoting: a quote is text. That shows where a line has
    /// all the cells of a row, and so has the next, if a quote would run on into it.
    fn with_bare_quotes(&mut self, row: &str) -> Result<Option<Vec<String>>, TextError> {
        let width = self.columns.len();
        let is_whole = |line: &str| line.split('\t').count() == width;
        if self.cells.separator != b'\t' || width == 1 || !row.contains('"') || !is_whole(row) {
            return Ok(None);
        }
        let is_bare = match self.cells.split(row) {
            Some(cells) => cells.len() != width,
            None => {
                let next = self.reader.next_line().map_err(TextError::derailing)?;
                self.read_ahead = next.map(String::from);
                self.read_ahead.as_deref().is_none_or(is_whole)
            }
        };
        Ok(is_bare.then(|| row.split('\t').map(String::from).collect()))
    }

    fn next_row(&mut self, line: u64) -> Result<Option<Vec<String>>, TextError> {
        let mut row = match self.read_ahead.take() {
            Some(row) => row,
            None => match self.reader.next_line()? {
                Some(row) => row.into(),
                None => return Ok(None),
            },
        };
        if let Some(cells) = self.with_bare_quotes(&row)? {
            return Ok(Some(cells));
        }
        let mut may_be_closed = true;
        loop {
            let cells = if may_be_closed { self.cells.split(&row) } else { None };
            if cells.is_some() && !self.cells.ran_astray {
                return Ok(cells);
            }
            let more = match self.read_ahead.take() {
                None => self.reader.next_line().map_err(TextError::derailing)?.map(String::from),
                ahead => ahead,
            };
            let Some(more) = more.filter(|_| cells.is_none() && row.len() <= MAX_LINE_BYTES) else {
                let fault =
                    "a quote opens here and is never closed. Write \"\" for a quote in a cell";
                let error = LineFault::Malformed(fault.into()).at(self.reader.name(), line);
                return Err(error.derailing());
            };
            may_be_closed = more.matches('"').count() % 2 == 1;
            row.extend(["\n", &more]);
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
            let inside =
                written_as.trim_end().strip_prefix('"').and_then(|own| own.strip_suffix('"'));
            let is_quoted = inside.is_some_and(|inside| !inside.replace("\"\"", "").contains('"'));
            self.ran_astray |= !is_quoted && written_as.contains('\n');
            let unquoted = || String::from_utf8_lossy(&buffer[..written]).into();
            cells.push(if is_quoted { unquoted() } else { written_as.into() });
            rest = &rest[read..];
            if record_end {
                break;
            }
        }
        Some(cells)
    }
}
