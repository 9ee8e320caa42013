//! Text through the real command.

use std::io::Write;
use std::process::{Command, Stdio};

use tempfile::TempDir;

struct Folder(TempDir);

struct Outcome {
    status: i32,
    out: String,
    err: String,
}

impl Folder {
    fn with(name: &str, text: impl AsRef<[u8]>) -> Self {
        let folder = Self(TempDir::new().expect("a scratch folder"));
        std::fs::write(folder.0.path().join(name), text).expect("a scratch file");
        folder
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).expect("the output")
    }

    /// `line` is split at spaces, except between single quotes.
    fn run(&self, line: &str, input: &[u8]) -> Outcome {
        let parts = line.split('\'').enumerate();
        let args =
            parts.flat_map(|(at, part)| if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
        let mut command = Command::new(env!("CARGO_BIN_EXE_pilaster"));
        command.args(args).current_dir(&self.0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().expect("the command");
        let mut stdin = child.stdin.take().expect("a pipe");
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().expect("its output")
        });
        let text = |bytes| String::from_utf8(bytes).expect("UTF-8");
        Outcome { status: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    fn prints(&self, line: &str, expected: &str) -> String {
        let Outcome { status, out, err } = self.run(line, b"");
        assert_eq!((status, out.as_str()), (0, expected), "{line}\n{err}");
        err
    }

    #[track_caller]
    fn fails(&self, line: &str, status: i32, said: &[&str]) {
        let outcome = self.run(line, b"");
        assert_eq!(outcome.status, status, "{line}\n{}{}", outcome.out, outcome.err);
        said.iter().for_each(|words| assert!(outcome.err.contains(words), "no {words:?} in {}", outcome.err));
    }

    fn types(&self, line: &str) -> String {
        let columns = self.run(&format!("schema {line}"), b"").out;
        columns.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join(", ")
    }
}

#[test]
fn csv_as_people_save_it_gives_the_same_rows() {
    let expected = "id,name,price,day\n1,\"Bo, Jr\",1234.5,2024-01-31\n2,Zoë,-0.25,2024-02-03\n";
    for text in [
        "\u{feff}id,name,price,day\r\n1,\"Bo, Jr\",1234.50,2024-01-31\r\n2,Zoë,-0.25,2024-02-03",
        "id,name,price,day\r1,\"Bo, Jr\",1.2345e3,2024/01/31\r\r  \r2,Zoë, -.25 ,2024/2/3\r\r",
        "id;name;price;day\n1;Bo, Jr;1.234,50;31.01.2024\n2;Zoë;-0,25;03.02.2024\n",
        "sep=;\nid;name;price;day;\n1;Bo, Jr;1\u{a0}234,5;31/01/2024;\n2;Zoë;\u{2212}0,25;03/02/2024;\n",
        "id\tname\tprice\tday\n1\tBo, Jr\t1,234.5\t1/31/2024\n2\tZoë\t-0.25\t2/3/2024\n",
        "Sales,,,\n,,,\nid ,name ,price ,day \n1,\"Bo, Jr\",1234.5,31 Jan 2024\n2,Zoë,-0.25,\"February 3, 2024\"\n",
        "Report\nExported,today\n\nid,name,price,day\n1,\"Bo, Jr\",1234.5,2024年1月31日\n2,Zoë,-0.25,2024年2月3日\n",
        "id, name, price, day\n1, \"Bo, Jr\", 1234.5, 2024-01-31\n2, Zoë, -0.25, 2024-02-03\n",
        "id, name, price, day\n1,\"Bo, Jr\", 1234.5, 2024-01-31\n2, Zoë, -0.25, 2024-02-03\n",
        "\"id\"|\"name\"|\"price\"|\"day\"\n\"1\"|\"Bo, Jr\"|\"1234.5\"|\"2024-01-31\"\n\"2\"|\"Zoë\" |\"-0.25\"|\"2024-02-03\"\n",
    ] {
        let folder = Folder::with("a.csv", text);
        folder.prints("cat a.csv", expected);
        folder.prints("cat a.csv --schema 'id int, name string, price double, day date'", expected);
    }
}

#[test]
fn inference_loses_nothing() {
    let text = "zip,id,exact,real,phone,at,fine,zoned,ok,none\n\
                007,123456789012345678901234567890,0.123456789012345678901,0.30000000000000004,+4930123,9999-12-31 23:59:59.5,2024-01-31 00:00:00.000000001,2024-01-31 09:00:00Z,true,\n\
                10,1,1.000000000000000000000,NaN,5,0001-01-01 00:00:00,9999-12-31 00:00:00,2024-01-31 09:00:00Z,false,\n";
    let folder = Folder::with("a.csv", text);
    folder.prints("cat a.csv", text);
    assert_eq!(
        folder.types("a.csv"),
        "zip string, id decimal(38,0), exact decimal(38,21), real double, phone string, at timestamp, fine timestamp, \
         zoned timestamp with local time zone, ok boolean, none string"
    );
}

#[test]
fn names_are_made_distinct_and_a_missing_header_is_noticed() {
    assert_eq!(
        Folder::with("a.csv", "a,,A,a_2,a\nv,w,x,y,z\n").types("a.csv"),
        "a string, _c1 string, A_3 string, a_2 string, a_4 string"
    );
    let bare = Folder::with("a.csv", "1,x\n2,y\n");
    assert!(bare.prints("cat a.csv", "_c0,_c1\n1,x\n2,y\n").contains("--header"));
    assert!(bare.prints("cat a.csv --schema 'n int, s string'", "n,s\n2,y\n").contains("--no-header"));
    bare.prints("cat a.csv --schema 'n int, s string' --no-header", "n,s\n1,x\n2,y\n");
}

#[test]
fn years_can_be_names() {
    assert_eq!(
        Folder::with("a.csv", "land,2021,2022\nfr,2,3.5\n").types("a.csv"),
        "land string, 2021 bigint, 2022 double"
    );
    Folder::with("a.csv", "fr,2021\nde,2022\n").prints("count a.csv", "2\n");
}

#[test]
fn an_empty_string_stays_one_unless_every_value_is_quoted() {
    Folder::with("a.csv", "id,v\n1,\"\"\n2,3\n3,\n").prints("cat a.csv", "id,v\n1,\"\"\n2,3\n3,\n");
    assert_eq!(Folder::with("a.csv", "id,v\n\"1\",\"\"\n\"2\",\"3\"\n").types("a.csv"), "id bigint, v bigint");
}

#[test]
fn what_turns_up_after_the_sample_is_kept() {
    let rows = |row: &str| format!("{}{row}\n", "x".repeat(500)).repeat(2500);
    for (name, text, end) in [
        ("a.txt", rows("\u{1}1") + "y\u{1}2\u{1}3\n", "y,2,3\n"),
        ("a.csv", format!("s,n,\n{}y,2,3\n", rows(",1,")), "y,2,3\n"),
        ("a.csv", format!("s,n\n{}y,\"\"\n", rows(",1")), "y,\"\"\n"),
    ] {
        let folder = Folder::with(name, text);
        folder.prints(&format!("convert {name} b.csv"), "");
        assert!(folder.bytes("b.csv").ends_with(end.as_bytes()));
    }
    assert_eq!(Folder::with("a.csv", format!("s,n\n{}y,5\n", rows(","))).types("a.csv"), "s string, n bigint");
}

#[test]
fn a_point_between_semicolons_may_group_thousands() {
    let folder = Folder::with("a.csv", "id;v\n1;1.234\n2;2.345\n3;1.000\n4;7\n");
    assert!(folder.prints("cat a.csv --columns v", "v\n1.234\n2.345\n1.000\n7\n").contains("--decimal-comma"));
    folder.fails("cat a.csv --schema 'id int, v decimal(9,3)'", 1, &["`1.234` is ambiguous"]);
    folder.prints("cat a.csv --columns v --decimal-comma", "v\n1234\n2345\n1000\n7\n");
}

#[test]
fn a_schema_finds_its_columns_by_name() {
    let folder = Folder::with("a.csv", "B,extra,a\nyes,x,(12.50)\n0,y,\"1,000.5\"\n");
    let err = folder.prints("cat a.csv --schema 'a decimal(9,2), b boolean'", "a,b\n-12.50,true\n1000.50,false\n");
    assert!(err.contains("`extra`"));
    folder.fails("cat a.csv --schema 'a int, c int, b int'", 1, &["no column `c`"]);
}

#[test]
fn ambiguity_names_its_option() {
    let folder = Folder::with("a.csv", "day,n\n01/02/2024,\"1,234\"\n");
    let err = folder.prints("cat a.csv", "day,n\n01/02/2024,\"1,234\"\n");
    assert!(err.contains("--date-order") && err.contains("--decimal-comma"));
    folder.fails("cat a.csv --schema 'day date, n string'", 1, &["line 2", "`01/02/2024`", "--date-order"]);
    folder.fails("cat a.csv --schema 'day string, n double'", 1, &["`1,234`", "--decimal-point"]);
    folder.prints("cat a.csv --date-order day-first --decimal-comma", "day,n\n2024-02-01,1.234\n");
    folder.prints("cat a.csv --date-order month-first --decimal-point", "day,n\n2024-01-02,1234\n");
}

#[test]
fn a_late_value_widens_its_column_or_names_the_way_out() {
    let rows = format!("1,{}\n", "x".repeat(500)).repeat(2500);
    let folder = Folder::with("a.csv", format!("n,s\n{rows}2.5,y\n"));
    folder.prints("convert a.csv b.csv", "");
    assert!(folder.bytes("b.csv").ends_with(b"x\n2.5,y\n"));
    folder.fails("cat a.csv", 1, &["line 2502", "column `n`", "`2.5`", "--infer-all"]);
    assert_eq!(folder.types("a.csv --infer-all"), "n double, s string");
    let piped = folder.run("convert - c.csv --from csv", &folder.bytes("a.csv"));
    assert!(piped.status == 1 && piped.err.contains("line 2502") && piped.err.contains("--schema"), "{}", piped.err);
    folder.prints("cat a.csv --columns s --limit 0", "s\n");
    folder.prints("count a.csv", "2501\n");
}

#[test]
fn bad_cells_stop_the_run_or_go_hive_s_way() {
    let folder =
        Folder::with("a.txt", "1,1.5,ab,2020-02-29\n200,0.125,abc,2021-02-29\n12.9,1e1,,\\N\n 5,100,é,2020-2-9\n");
    let cat = "cat a.txt --delimiter , --schema 't tinyint, m decimal(4,2), v varchar(2), d date' --format hive";
    folder.fails(cat, 1, &["a.txt, line 2, column `t`", "`200`", "--on-bad-cell null"]);
    let rows = "1\t1.50\tab\t2020-02-29\nNULL\t0.13\tab\tNULL\n12\t10.00\t\tNULL\nNULL\tNULL\té\t2020-02-09\n";
    let err = folder.prints(&format!("{cat} --on-bad-cell null"), rows);
    assert!(err.contains("became NULL: 4") && err.contains("to fit their type: 3"), "{err}");
    folder.prints(
        "cat a.txt --delimiter , --schema 't string, m int, v string, d string' --columns t --limit 1",
        "t\n1\n",
    );
}

#[test]
fn broken_csv_is_never_a_shorter_table() {
    Folder::with("a.csv", "a,b\n1,\"x\ny\"\n2,\"z\n3,w\n").fails("count a.csv", 1, &["line 4", "never closed"]);
    Folder::with("a.csv", "a,b\n1,\"x\n2,\"y\n").fails("count a.csv", 1, &["line 2", "closing quote", "--quote none"]);
    let ragged = Folder::with("a.csv", "a,b\n1,2\n3\n4,5,6\n7,8\n");
    ragged.fails("cat a.csv", 1, &["line 3", "has 1 field"]);
    ragged.prints("cat a.csv --on-bad-cell null", "a,b\n1,2\n3,\n4,5\n7,8\n");
}

#[test]
fn hive_rows_are_lines_of_any_length() {
    let folder = Folder::with("a", "top\na,b\nc\r\nd,e,f\r\r\"g,h\"\n\\N,\\\\N\nend");
    let cat =
        "cat a --delimiter , --schema 'x string, y string' --format hive --skip-header-lines 1 --skip-footer-lines 1";
    let err = folder.prints(cat, "a\tb\nc\tNULL\nd\te\n\tNULL\n\"g\th\"\nNULL\t\\\\N\n");
    assert!(err.contains("dropped: 1"), "{err}");
    assert!(folder.run(&format!("{cat} --last-column-takes-rest"), b"").out.contains("d\te,f\n"));
    assert!(folder.run(&format!("{cat} --escape \\"), b"").out.ends_with("NULL\t\\N\n"));
}

#[test]
fn nested_values_follow_hive() {
    let folder = Folder::with("a", "1,,\\N k:1,k:2,j,\\N:3 x,1.50,extra 1,v,w\n   \n");
    let schema =
        "--schema 'l array<int>, m map<string,int>, s struct<a:char(2),B:decimal(5,2)>, u uniontype<int,string>'";
    let cat = format!("cat a --delimiter ' ' --collection-delimiter , --map-key-delimiter : {schema}");
    let rows = "[1,null,null]\t{\"k\":1,\"j\":null}\t{\"a\":\"x \",\"b\":1.5}\t{1:\"v,w\"}\n[]\t{}\t{\"a\":\"  \",\"b\":null}\tNULL\n";
    assert!(folder.prints(&format!("{cat} --format hive"), rows).contains("repeated key: 2"));
    folder.prints(&format!("{cat} --columns s.b --format jsonl"), "{\"s\":{\"B\":1.50}}\n{\"s\":{\"B\":null}}\n");
}

#[test]
fn every_type_survives_every_format_and_codec() {
    let schema = "--schema 'a tinyint, b bigint, c float, d double, e decimal(38,10), f char(3), g string, h binary, i date, \
                  j timestamp, k timestamp with local time zone, l map<int,array<struct<x:timestamp,y:boolean>>>'";
    let rows = r#"{"a":-128,"b":9223372036854775807,"c":0.1,"d":"-Infinity","e":-9999999999999999999999999999.9999999999,"f":"中","g":"a,\"b\"\n\u0001\\N","h":"AP8=","i":"0001-01-01","j":"9999-12-31 23:59:59.999999999","k":"1969-12-31 23:59:59.5Z","l":{"7":[{"x":"0001-01-01 00:00:00","y":true},{"x":null,"y":null}]}}
{"a":null,"b":null,"c":null,"d":null,"e":null,"f":null,"g":null,"h":null,"i":null,"j":null,"k":null,"l":null}
{"a":0,"b":0,"c":"NaN","d":-0.0,"e":0.0000000000,"f":"","g":"","h":"","i":"2099-12-31","j":"1904-01-01 00:00:00","k":"2024-02-29 12:00:00Z","l":{}}
"#;
    let folder = Folder::with("a.jsonl", rows);
    for name in ["b.csv.gz", "b.tsv.zst", "b.jsonl.bz2", "b.deflate", "b.snappy", "b.lz4"] {
        let (write, read) =
            if name.contains("sv") || name.contains("json") { ("", "") } else { ("--out-escape \\", "--escape \\") };
        folder.prints(&format!("convert a.jsonl {name} {schema} {write}"), "");
        folder.prints(&format!("cat {name} {schema} {read} --format jsonl"), rows);
    }
    assert_eq!(folder.run(&format!("cat - --from csv {schema} --format jsonl"), &folder.bytes("b.csv.gz")).out, rows);
}

#[test]
fn text_that_would_not_read_back_is_refused() {
    let folder = Folder::with("a.jsonl", "{\"s\":\"ok\",\"l\":[\"\"]}\n{\"s\":\"a,b\"}\n{\"s\":\"\\\\N\"}\n");
    folder.fails("convert a.jsonl b --columns s --out-delimiter ,", 1, &["row 2, column `s`", "--escape"]);
    folder.fails("convert a.jsonl b --columns s", 1, &["row 3", "--null"]);
    folder.fails("convert a.jsonl b --columns l", 1, &["row 1, column `l`", "empty array"]);
    assert!(!folder.0.path().join("b").exists());
}

#[test]
fn one_field_a_line_is_written_but_not_read() {
    let folder = Folder::with("a.csv", "tag,city\n<CARD>,Graz\n<CARD>,\n");
    folder.prints("convert a.csv b --out-delimiter \\n", "");
    assert_eq!(folder.bytes("b"), b"<CARD>\nGraz\n<CARD>\n\\N\n");
    folder.fails("cat b --delimiter \\n", 2, &["one field a line"]);
}

#[test]
fn open_csv_follows_its_serde() {
    let folder = Folder::with("a", "1,\"x, \"\"y\"\"\",\n3,\\N\n");
    folder.prints(
        "cat a --open-csv --format jsonl",
        "{\"_c0\":\"1\",\"_c1\":\"x, \\\"y\\\"\",\"_c2\":\"\"}\n{\"_c0\":\"3\",\"_c1\":\"N\",\"_c2\":null}\n",
    );
    folder.fails("convert a b --open-csv --out-open-csv", 1, &["row 2", "--null"]);
    folder.prints("convert a b --open-csv --out-open-csv --out-null '' --out-delimiter |", "");
    assert_eq!(folder.bytes("b"), b"\"1\"|\"x, \"\"y\"\"\"|\"\"\n\"3\"|\"N\"|\n");
}

#[test]
fn encodings_are_converted_before_fields_are_split() {
    // The second byte of this character is a vertical bar.
    let folder = Folder::with("a", b"\x81\x7c|1\n");
    folder.prints("cat a --delimiter | --encoding gbk --format hive", "亅\t1\n");
    folder.fails("cat a --delimiter |", 1, &["line 1", "--encoding"]);
    folder.prints("convert a b --delimiter | --encoding gbk --out-delimiter | --out-encoding gbk", "");
    assert_eq!(folder.bytes("b"), folder.bytes("a"));
    folder.prints("convert a c.csv --delimiter | --encoding gbk --out-encoding utf-16le", "");
    folder.prints("cat c.csv", "_c0,_c1\n亅,1\n");
    folder.fails("convert c.csv d.csv --out-encoding latin1", 1, &["row 1, column `_c0`", "windows-1252"]);
}

#[test]
fn spreadsheets_get_a_mark_and_no_formulas() {
    let folder = Folder::with("a.csv", "=h,n\n=1+1,-1.5\n@x,2\nplain,3\n");
    folder.prints("cat a.csv --for-spreadsheet", "\u{feff}\"'=h\",n\n\"'=1+1\",-1.5\n\"'@x\",2.0\nplain,3.0\n");
    folder.prints("cat a.csv --columns n --limit 1 --out-decimal-comma", "n\n\"-1,5\"\n");
}

#[test]
fn json_lines_infer_shapes_and_report_lines() {
    let text = "{\"id\":123456789012345678901234567890,\"code\":\"12\",\"any\":1,\"o\":{\"l\":[1,2.5]}}\n\n{\"any\":{\"k\":1},\"day\":\"2024-01-31\"}\n";
    let folder = Folder::with("a.jsonl", text);
    assert_eq!(
        folder.types("a.jsonl"),
        "id decimal(38,0), code string, any string, o struct<l:array<double>>, day date"
    );
    folder.prints("cat a.jsonl --columns any", "any\n1\n\"{\"\"k\"\":1}\"\n");
    folder.fails("cat a.jsonl --schema 'o struct<l:array<int>>'", 1, &["line 1, column `o.l`", "`2.5`"]);
    Folder::with("a.jsonl", "{\"a\":1}\n{\"a\":2,}\n").fails("count a.jsonl", 1, &["line 2", "trailing comma"]);

    let broken = Folder::with("a.jsonl", "{\"a\":1}\n{\"a\n");
    assert!(broken.prints("cat a.jsonl --on-bad-cell null", "a\n1\n\n").contains("became NULL: 1"));

    let late = Folder::with("a.jsonl", format!("{{\"a\":\"{}\"}}\n", "x".repeat(500)).repeat(2500) + "{\"new\":[1]}\n");
    late.prints("count a.jsonl", "2501\n");
    Folder::with("a.json", "[{\"a\":1},\n{\"a\":2}]\n").fails("cat a.json", 1, &["line 1", "JSON array"]);
    late.prints("convert a.jsonl b.jsonl", "");
    assert!(late.bytes("b.jsonl").ends_with(b"{\"a\":null,\"new\":[1]}\n"));
}

#[test]
fn options_that_would_do_nothing_are_refused() {
    let folder = Folder::with("a.jsonl", "{\"a\":1}\n");
    folder.fails("cat a.jsonl --delimiter ,", 2, &["--delimiter does not apply to reading JSON Lines"]);
    folder.fails("convert a.jsonl b.txt --for-spreadsheet", 2, &["--for-spreadsheet"]);
    folder.fails("count a.jsonl --out-null x", 2, &["text output"]);
    folder.fails("cat a.jsonl --encoding klingon", 2, &["`klingon`"]);
}
