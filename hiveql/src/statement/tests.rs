use super::*;
use crate::syntax::*;

fn query(text: &str) -> Query {
    match parse_statement(text, (1, 1)).unwrap() {
        Statement::Query(query) => *query,
        other => unreachable!("{other:?}"),
    }
}

/// The first item of a query, with a parenthesis around every call.
fn bracketed(text: &str) -> String {
    fn spell(expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Call(call) => {
                format!("({} {})", call.name, call.arguments.iter().map(spell).collect::<Vec<_>>().join(" "))
            }
            ExprKind::Name(names) => names.join("."),
            ExprKind::Number(text) | ExprKind::Text(text) => text.clone(),
            other => format!("{other:?}"),
        }
    }
    let Body::Select(select) = query(&format!("select {text}")).body else { unreachable!() };
    spell(&select.items[0].0)
}

#[test]
fn operators_bind_as_in_hive() {
    assert_eq!(bracketed("a * b ^ c + 1 || d & 2 | 3 = 4"), "(= (| (& (concat (+ (* a (^ b c)) 1) d) 2) 3) 4)");
    assert_eq!(bracketed("not a div 2 in (1) or b or ~c * 2 > 1"), "(or (not (in (div a 2) 1)) b (> (* (~ c) 2) 1))");
    assert_eq!(
        bracketed("div div t.div is not distinct from 1 + div and b"),
        "(and (<=> (div div t.div) (+ 1 div)) b)"
    );
}

#[test]
fn names_numbers_and_strings_are_those_of_hive() {
    assert_eq!(
        bracketed("f(Top, user, t.1st, t.End, 2nd, 1y, 3L, 4.5bd, 'it''s' \"x\")"),
        "(f top user t.1st t.end 2nd 1Y 3L 4.5BD itsx)"
    );
}

#[test]
fn distribution_follows_having() {
    let Order { distribute_by, sort_by, order_by } =
        query("select a from t group by a having a > 1 distribute by a, b sort by c desc").order;
    assert_eq!((distribute_by.len(), sort_by.len(), sort_by[0].descending, order_by.len()), (2, 1, true, 0));
}

#[test]
fn errors_have_their_line_and_column() {
    for (text, said) in [
        ("select a\nfrom (select b from t where) x", "line 4, column 28: expected an expression"),
        ("select a from t\n  qualify a = 1", "line 3, column 5: QUALIFY is not supported"),
        ("select a from t natural join u", "NATURAL JOIN is not supported"),
        ("select transform(a) using 'cat' from t", "TRANSFORM is not supported"),
        ("select a like 'x' escape '!'", "ESCAPE"),
        ("create table t (a itn)", "line 3, column 23: `itn` is not a type"),
        ("create table t (a int) skewed by (a) on (1)", "SKEWED BY is not supported"),
        ("update t set a = 1", "UPDATE is not supported"),
        ("select ${hivevar:day}", "column 12: the variable ${hivevar:day} is not set"),
        ("insert into t select 1\ninsert into t select 2", "line 4, column 1: expected a semicolon"),
        ("select 'open", "column 12: Unterminated"),
        (&format!("select {}1{}", "(".repeat(5000), ")".repeat(5000)), "too deep"),
    ] {
        let message = parse_statement(text, (3, 5)).unwrap_err().to_string();
        assert!(message.contains(said), "{message}");
    }
}
