#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| pilaster_fuzz::catalog(input));
