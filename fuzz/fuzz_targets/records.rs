#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| _ = talweg_fuzz::records(bytes));
