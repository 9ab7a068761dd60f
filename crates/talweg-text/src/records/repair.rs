//! What Python's `json` writes, and JSON does not allow.

/// `NaN` and `Infinity` become `null`, outside strings.
pub(super) fn with_null_for_nan(json: &str) -> String {
    let (mut repaired, mut rest, mut is_in_string) = (String::new(), json, false);
    while let Some(first) = rest.chars().next() {
        let mut words = ["NaN", "Infinity", "-Infinity"].iter().filter(|_| !is_in_string);
        if let Some(after) = words.find_map(|word| rest.strip_prefix(word)) {
            repaired.push_str("null");
            rest = after;
            continue;
        }
        let escaped = rest[first.len_utf8()..].chars().next().filter(|_| first == '\\');
        let (taken, after) = rest.split_at(first.len_utf8() + escaped.map_or(0, char::len_utf8));
        is_in_string ^= first == '"';
        repaired.push_str(taken);
        rest = after;
    }
    repaired
}

/// Half a surrogate pair, as is left when a text is cut inside an emoji, becomes U+FFFD.
pub(super) fn without_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut repaired, mut rest) = (String::new(), json);
    while let Some(place) = rest.find('\\') {
        let (before, escape) = rest.split_at(place);
        let (kept, length) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (&escape[..12], 12),
            (Some(0xd800..0xe000), _) => ("\\ufffd", 6),
            _ if escape.starts_with("\\\\") => (&escape[..2], 2),
            _ => (&escape[..1], 1),
        };
        repaired.extend([before, kept]);
        rest = &escape[length..];
    }
    repaired + rest
}
