use crate::{parse_predicate, parse_statement, split_script};

const LONG: usize = 10_000;

fn repeated(start: &str, link: &str, end: &str) -> String {
    format!("{start}{}{end}", link.repeat(LONG))
}

fn nested(open: &str, depth: usize, core: &str, close: &str) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn runs_of_one_operator_have_no_limit() {
    for link in [" or a = 1", " and a = 1"] {
        assert!(parse_predicate(&repeated("a = 1", link, "")).is_ok());
        assert!(parse_predicate(&repeated("a = 1", link, " or")).is_err());
    }
    for link in [" or a", " || a", " union all select a"] {
        assert!(parse_statement(&repeated("select (select a", link, ")"), (1, 1)).is_ok());
        assert!(parse_statement(&repeated("select a", link, " +"), (1, 1)).is_err());
    }
    assert!(parse_statement(&repeated("select 1 from t group by a", ", a", ""), (1, 1)).is_ok());
}

#[test]
fn what_is_just_within_the_limits_is_parsed() {
    assert!(parse_predicate(&nested("(", 200, "a = 1", ")")).is_ok());
    for operand in [nested("f(", 200, "a", ")"), nested("(select ", 60, "a", ")"), nested("a + ", 590, "a", "")] {
        parse_statement(&format!("select {operand}"), (1, 1)).unwrap();
    }
}

#[test]
fn deep_trees_are_refused_with_the_limit() {
    let links = [" + a", " div a", " is null", " is distinct from a", "[0]", " except select a", " like a"];
    let chains = links.map(|link| repeated("select a", link, ""));
    let tables = [", t", " join t", " lateral view explode(a) v"].map(|link| repeated("select a from t", link, ""));
    let nests = [("(", ")"), ("not ", ""), ("- ", ""), ("case when a then ", " end"), ("a[", "]")]
        .map(|(open, close)| format!("select {}", nested(open, LONG, "a", close)));
    for text in chains.iter().chain(&tables).chain(&nests) {
        let error = parse_statement(text, (1, 1)).unwrap_err().to_string();
        assert!(error.contains("too deep: the limit is"), "{text:.40}: {error:.200}");
    }
    for text in [nested("(", LONG, "a", ")"), nested("not ", LONG, "a", ""), repeated("a", " is true", "")] {
        assert!(parse_predicate(&text).unwrap_err().to_string().contains("too deep: the limit is"), "{text:.40}");
    }
}

#[test]
fn other_long_or_deep_text_is_refused_too() {
    let conditions = [
        repeated("a", " + 1", " = 1"),
        repeated("a", " ilike a", ""),
        repeated("a", "::int", ""),
        repeated("cast(a as int", "[]", ")"),
        format!("cast(a as {})", nested("array<", LONG, "int", ">")),
        nested("cast(", 100, "a", ")"),
        nested("position(", 100, "", ""),
    ];
    for text in conditions {
        assert!(parse_predicate(&text).is_err(), "{text:.40}");
        assert!(parse_statement(&format!("select {text} ilike a"), (1, 1)).is_err(), "{text:.40}");
    }
    assert!(parse_statement(&repeated("select 1 from t group by rollup(a", ", a", ")"), (1, 1)).is_err());
    assert_eq!(split_script(&repeated("set a=", " /*", ";")).len(), 1);
}
