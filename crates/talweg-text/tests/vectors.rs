use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use talweg_text::{TextError, WordVectors};

fn read(bytes: &[u8]) -> Result<(Vec<String>, Vec<f32>), TextError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    WordVectors::read(file.path(), |word| word != "the")
        .map(|vectors| (vectors.words, vectors.values))
}

fn binary(rows: &[(&str, [f32; 2])], end: &str) -> Vec<u8> {
    let row = |(word, values): &(&str, [f32; 2])| {
        [word.as_bytes(), b" ", &values.map(f32::to_le_bytes).concat(), end.as_bytes()].concat()
    };
    format!("{} 2\n", rows.len()).bytes().chain(rows.iter().flat_map(row)).collect()
}

#[test]
fn every_format_gives_the_same_vectors() {
    let rows = [("the", [1.0, 2.0]), ("Fähre", [-0.5, 1e-3]), ("7", [0.0, 8.25])];
    let glove = "the 1 2\nFähre -0.5 1e-3\n7 0 8.25";
    let texts = [
        glove.into(),
        format!("3 2\n{glove}\n"),
        format!("\u{feff}3 2\r\n{}", glove.replace('\n', " \r\n")),
        glove.replace(' ', "\t"),
    ];
    let expected = (vec!["Fähre".into(), "7".into()], vec![-0.5, 1e-3, 0.0, 8.25]);
    let binaries = [binary(&rows, "\n"), binary(&rows, "")];
    for bytes in texts.map(String::into_bytes).into_iter().chain(binaries) {
        assert_eq!(read(&bytes).unwrap(), expected);
    }
    let whole = binary(&rows, "\n");
    let faults: [(&[u8], _); 4] = [
        (&whole[..whole.len() - 4], "after 2 of its 3"),
        (b"a 1 2\nb 1\n", "line 2"),
        (b"\xba\x16O/\x0c\0\0\0", "fastText's .bin"),
        (b"", "empty"),
    ];
    for (bytes, cause) in faults {
        assert!(read(bytes).unwrap_err().to_string().contains(cause), "{cause}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn binary_numbers_come_back_whatever_their_bytes_look_like(bits in prop::array::uniform2(prop_oneof![any::<u32>(), Just(0x0a20_0a31), Just(0x3f80_2031)])) {
        let values = bits.map(f32::from_bits);
        prop_assume!(values.iter().all(|value| value.is_finite()));
        prop_assert_eq!(read(&binary(&[("a", values), ("b", values)], "\n")).unwrap().1, values.repeat(2));
    }
}
