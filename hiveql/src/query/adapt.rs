//! Spells the clauses that `sqlparser` lacks, or has in other places, as ones that it parses.
//!
//! | Hive | Becomes |
//! | --- | --- |
//! | `LATERAL VIEW [OUTER] f(x) v AS a, b` | `CROSS APPLY f(x) v (a, b)`, or `OUTER APPLY` |
//! | `t TABLESAMPLE (BUCKET 1 OUT OF 4 ON k)` | `t (<bucket>, 1, 4, k)` |
//! | `DISTRIBUTE BY a SORT BY b` | `ORDER BY <distribute>, a, <sort>, b` |
//! | `day + 3 days` | `day + INTERVAL 3 days` |
//! | `floor(t TO hour)` | `floor(t, 'hour')` |
//!
//! A `<marker>` is a placeholder token that no text can give.

use pilaster_scan::{Error, Result};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::dialect::DIV;
use crate::tokens::{closing, is_word, position};

/// The library's other keywords, such as `top` and `user`, are plain names to Hive.
const KEYWORDS: &str = "ALL AND AS ASC BETWEEN BY CASE CAST CROSS CUBE CURRENT DATE DAY DAYS DESC DISTINCT ELSE END \
    ESCAPE EXCEPT EXISTS EXTRACT FALSE FIRST FOLLOWING FROM FULL GROUP GROUPING HAVING HOUR HOURS IGNORE IN INNER \
    INTERSECT INTERVAL IS JOIN LAST LEFT LIKE LIMIT MINUS MINUTE MINUTES MONTH MONTHS NATURAL NOT NULL NULLS ON OR ORDER \
    OUTER OVER PARTITION PRECEDING QUALIFY RANGE RECURSIVE REGEXP RESPECT RIGHT RLIKE ROLLUP ROW ROWS SECOND SECONDS \
    SELECT SETS THEN TIMESTAMP TO TRUE UNBOUNDED UNION USING VALUES WHEN WHERE WINDOW WITH YEAR YEARS";

/// These end a list of a lateral view's columns.
const AFTER_ALIASES: [&str; 20] = [
    "where",
    "group",
    "having",
    "order",
    "sort",
    "distribute",
    "cluster",
    "limit",
    "lateral",
    "join",
    "left",
    "right",
    "full",
    "inner",
    "cross",
    "union",
    "intersect",
    "except",
    "select",
    "window",
];

struct Adapter<'a> {
    rest: &'a [TokenWithSpan],
    out: Vec<TokenWithSpan>,
    /// For each open parenthesis, whether an `ORDER BY` has started in it.
    is_ordering: Vec<bool>,
}

pub(super) fn adapt(tokens: &[TokenWithSpan]) -> Result<Vec<TokenWithSpan>> {
    let mut adapter = Adapter { rest: tokens, out: Vec::new(), is_ordering: vec![false] };
    while let Some(first) = adapter.rest.first() {
        adapter.step().map_err(|error| error.in_script(position(first.span.start)))?;
    }
    Ok(adapter.out)
}

fn marker(name: &str) -> Token {
    Token::Placeholder(name.to_owned())
}

fn ends_operand(token: &Token) -> bool {
    const BEFORE_NAMES: &str =
        "all and as between by case distinct else from having join like not on or regexp rlike select then when where";
    match token {
        Token::Word(_) => !BEFORE_NAMES.split(' ').any(|word| is_word(token, word)),
        other => matches!(other, Token::Number(..) | Token::SingleQuotedString(_) | Token::RParen | Token::RBracket),
    }
}

fn is_unit(token: &Token) -> bool {
    ["year", "month", "day", "hour", "minute", "second"]
        .iter()
        .any(|unit| is_word(token, unit) || is_word(token, &format!("{unit}s")))
}

impl Adapter<'_> {
    fn token(&self, ahead: usize) -> &Token {
        self.rest.get(ahead).map_or(&Token::EOF, |token| &token.token)
    }

    fn starts_with(&self, words: &[&str]) -> bool {
        words.iter().enumerate().all(|(ahead, word)| is_word(self.token(ahead), word))
    }

    /// Puts `tokens` in place of the next `count`.
    fn replace(&mut self, count: usize, tokens: impl IntoIterator<Item = Token>) {
        let Some(span) = self.rest.first().map(|first| first.span) else { return };
        self.out.extend(tokens.into_iter().map(|token| TokenWithSpan::new(token, span)));
        self.rest = self.rest.get(count..).unwrap_or_default();
    }

    fn step(&mut self) -> Result<()> {
        let before = self.out.last().map_or(&Token::EOF, |last| &last.token);
        if let Some(clause) =
            ["order", "distribute", "sort", "cluster"].iter().find(|word| self.starts_with(&[word, "by"]))
        {
            let goes_on = self.is_ordering.last_mut().is_some_and(|is_ordering| std::mem::replace(is_ordering, true));
            let start = if goes_on { vec![Token::Comma] } else { ["ORDER", "BY"].map(Token::make_keyword).to_vec() };
            self.replace(2, start.into_iter().chain([marker(clause), Token::Comma]));
        } else if self.starts_with(&["lateral", "view"]) {
            self.lateral_view()?;
        } else if self.starts_with(&["tablesample"]) {
            self.sample()?;
        } else if self.starts_with(&["select", "transform"]) && *self.token(2) == Token::LParen {
            return Err(Error::unsupported("TRANSFORM is not supported")
                .with_help("pipe the query's output through the script"));
        } else if matches!(before, Token::Plus | Token::Minus)
            && matches!(self.token(0), Token::Number(..) | Token::SingleQuotedString(_))
            && is_unit(self.token(1))
            && !self.out.iter().rev().take(2).any(|own| is_word(&own.token, "interval"))
        {
            self.replace(0, [Token::make_keyword("INTERVAL")]);
        } else if self.starts_with(&["to"]) && !is_unit(before) && *self.token(2) == Token::RParen {
            self.replace(2, [Token::Comma, Token::SingleQuotedString(self.token(1).to_string())]);
        } else if self.starts_with(&["using"]) && matches!(self.token(1), Token::SingleQuotedString(_)) {
            return Err(Error::unsupported("MAP and REDUCE are not supported")
                .with_help("pipe the query's output through the script"));
        } else if ["any", "some", "all"].iter().any(|word| self.starts_with(&[word]))
            && !matches!(before, Token::Word(_))
            && is_word(self.token(2), "select")
        {
            return Err(Error::unsupported("ANY, SOME and ALL before a subquery are not supported")
                .with_help("use IN, EXISTS, min or max"));
        } else if self.starts_with(&[DIV]) && ends_operand(before) {
            self.replace(1, [Token::CustomBinaryOperator(DIV.into())]);
        } else if is_word(before, "double") && self.starts_with(&["precision"]) {
            self.replace(1, []);
        } else {
            self.copy();
        }
        Ok(())
    }

    fn copy(&mut self) {
        let mut token = self.token(0).clone();
        let is_keyword_here = self.starts_with(&["semi", "join"])
            || self.starts_with(&["anti", "join"])
            || self.starts_with(&["offset"]) && matches!(self.token(1), Token::Number(..));
        match (&mut token, self.out.last_mut().map(|last| &mut last.token)) {
            (Token::SingleQuotedString(more), Some(Token::SingleQuotedString(text))) => {
                text.push_str(more);
                return self.replace(1, []);
            }
            (Token::Word(word), before) => {
                let is_hives = || KEYWORDS.split_whitespace().any(|keyword| keyword.eq_ignore_ascii_case(&word.value));
                if before.is_some_and(|before| *before == Token::Period) || !is_keyword_here && !is_hives() {
                    word.keyword = Keyword::NoKeyword;
                }
            }
            (Token::LParen, _) => self.is_ordering.push(false),
            (Token::RParen, _) => drop(self.is_ordering.pop()),
            _ => {}
        }
        self.replace(1, [token]);
    }

    fn lateral_view(&mut self) -> Result<()> {
        let is_outer = is_word(self.token(2), "outer");
        self.replace(
            2 + usize::from(is_outer),
            [if is_outer { "OUTER" } else { "CROSS" }, "APPLY"].map(Token::make_keyword),
        );
        let close = closing(self.rest, 1)
            .ok_or_else(|| Error::invalid_argument("LATERAL VIEW needs a call such as explode(items)"))?;
        let after = self.rest.len() - close - 1;
        while self.rest.len() > after {
            self.step()?;
        }
        let alias = |adapter: &Self| match adapter.token(0) {
            token if AFTER_ALIASES.iter().chain(&["as"]).any(|word| is_word(token, word)) => None,
            Token::Word(word) => Some(Token::make_word(&word.value, Some('`'))),
            _ => None,
        };
        let table = alias(self);
        self.replace(usize::from(table.is_some()), [table.unwrap_or(Token::make_word("", Some('`')))]);
        if self.starts_with(&["as"]) {
            let mut separator = Token::LParen;
            loop {
                self.replace(1, [std::mem::replace(&mut separator, Token::Comma)]);
                let column =
                    alias(self).ok_or_else(|| Error::invalid_argument("LATERAL VIEW needs a name after AS"))?;
                self.replace(1, [column]);
                if *self.token(0) != Token::Comma {
                    break;
                }
            }
            self.replace(0, [Token::RParen]);
        }
        Ok(())
    }

    fn sample(&mut self) -> Result<()> {
        let (amount, is) = (self.token(2).clone(), |ahead, word| is_word(self.token(ahead), word));
        let (count, arguments) = if is(2, "bucket") && is(4, "out") && is(5, "of") {
            let on = is(7, "on").then_some(Token::Comma);
            let numbers = [Token::Comma, self.token(3).clone(), Token::Comma, self.token(6).clone()];
            (7 + usize::from(on.is_some()), [marker("bucket")].into_iter().chain(numbers).chain(on).collect())
        } else if let Some(unit) = ["rows", "percent"].into_iter().find(|unit| is(3, unit)) {
            (4, vec![marker(unit), Token::Comma, amount])
        } else if let Some(bytes) = byte_count(&amount.to_string()) {
            (3, vec![marker("bytes"), Token::Comma, Token::Number(bytes.to_string(), false)])
        } else {
            return Err(Error::invalid_argument(
                "TABLESAMPLE takes (BUCKET x OUT OF y [ON ...]), (n ROWS), (n PERCENT) or a size such as (10M)",
            ));
        };
        self.is_ordering.push(false);
        self.replace(count, [Token::LParen].into_iter().chain(arguments));
        Ok(())
    }
}

fn byte_count(text: &str) -> Option<u64> {
    let (digits, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * "bkmg".find(&unit.to_lowercase())?))
}
