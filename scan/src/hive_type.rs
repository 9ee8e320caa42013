//! Types in Hive's syntax, such as `id int, tags array<string>`.

use arrow_schema::{DataType, Field, Schema, TimeUnit};

use crate::types::{self, MAX_DEPTH, TextLimit};
use crate::{Error, Result};

/// Parses a column list as in `CREATE TABLE`, or the `struct<...>` that ORC's tools print.
pub fn parse_schema(text: &str) -> Result<Schema> {
    let mut parser = Parser { whole: text, rest: text };
    let fields = if text.trim_start().to_ascii_lowercase().starts_with("struct<") {
        parser.word();
        parser.enclosed('<', '>', |parser| parser.named_fields(0))?
    } else {
        parser.named_fields(0)?
    };
    if !parser.rest.trim().is_empty() {
        return Err(parser.expected("a comma"));
    }
    Ok(Schema::new(fields))
}

struct Parser<'a> {
    whole: &'a str,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> Error {
        let rest = self.rest.trim_start();
        let found: String = rest.chars().take(20).collect();
        let found = if found.is_empty() { "the end".to_owned() } else { format!("`{found}`") };
        let position = self.whole[..self.whole.len() - rest.len()].chars().count() + 1;
        Error::invalid_argument(format!("the schema needs {what} at character {position}, but has {found}"))
            .with_help("write it as in Hive, such as 'id int, price decimal(9,2), tags array<string>'")
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
        self.rest = rest;
        word
    }

    fn eat_words(&mut self, words: &str) -> bool {
        let before = self.rest;
        let found = words.split(' ').all(|word| self.word().eq_ignore_ascii_case(word));
        if !found {
            self.rest = before;
        }
        found
    }

    fn enclosed<T>(&mut self, open: char, close: char, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let expect = |parser: &mut Self, symbol| {
            parser.eat(symbol).then_some(()).ok_or_else(|| parser.expected(&format!("`{symbol}`")))
        };
        expect(self, open)?;
        let value = inner(self)?;
        expect(self, close)?;
        Ok(value)
    }

    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(',') {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn number(&mut self, what: &str, least: u32, most: u32) -> Result<u32> {
        let before = self.rest;
        self.word().parse().ok().filter(|number| (least..=most).contains(number)).ok_or_else(|| {
            self.rest = before;
            self.expected(&format!("{what} from {least} to {most}"))
        })
    }

    fn name(&mut self) -> Result<String> {
        if !self.eat('`') {
            let word = self.word();
            return if word.is_empty() { Err(self.expected("a column name")) } else { Ok(word.to_owned()) };
        }
        let mut name = String::new();
        loop {
            let (part, rest) = self.rest.split_once('`').ok_or_else(|| self.expected("a closing backtick"))?;
            name.push_str(part);
            self.rest = rest;
            let Some(rest) = rest.strip_prefix('`') else { return Ok(name) };
            name.push('`');
            self.rest = rest;
        }
    }

    fn named_fields(&mut self, depth: usize) -> Result<Vec<Field>> {
        let fields = self.separated(|parser| {
            let name = parser.name()?;
            parser.eat(':');
            parser.field(&name, depth)
        })?;
        let mut seen = std::collections::HashSet::new();
        match fields.iter().find(|field| !seen.insert(field.name())) {
            Some(twice) => Err(Error::invalid_argument(format!("the schema names `{}` twice", twice.name()))),
            None => Ok(fields),
        }
    }

    fn field(&mut self, name: &str, depth: usize) -> Result<Field> {
        if depth >= MAX_DEPTH {
            return Err(self.expected("less nesting"));
        }
        let before = self.rest;
        let unnamed = |parser: &mut Self| parser.field("", depth + 1);
        let length = |parser: &mut Self, most| parser.enclosed('(', ')', |parser| parser.number("a length", 1, most));
        let data_type = match self.word().to_ascii_lowercase().as_str() {
            "boolean" => DataType::Boolean,
            "tinyint" => DataType::Int8,
            "smallint" => DataType::Int16,
            "int" | "integer" => DataType::Int32,
            "bigint" => DataType::Int64,
            "float" => DataType::Float32,
            "double" => {
                self.eat_words("precision");
                DataType::Float64
            }
            "half" if self.eat_words("float") => DataType::Float16,
            "unsigned" if self.eat_words("tinyint") => DataType::UInt8,
            "unsigned" if self.eat_words("smallint") => DataType::UInt16,
            "unsigned" if self.eat_words("int") => DataType::UInt32,
            "unsigned" if self.eat_words("bigint") => DataType::UInt64,
            "void" => DataType::Null,
            "string" => DataType::Utf8,
            "binary" if self.rest.starts_with('(') => DataType::FixedSizeBinary(length(self, 1 << 20)? as i32),
            "binary" => DataType::Binary,
            "date" => DataType::Date32,
            "timestamp" if self.eat_words("with local time zone") => types::instant(),
            "timestamp" => types::TIMESTAMP,
            "char" => return Ok(TextLimit::Char(length(self, 255)?).field(name)),
            "varchar" => return Ok(TextLimit::Varchar(length(self, 65_535)?).field(name)),
            "decimal" | "numeric" if self.rest.trim_start().starts_with('(') => self.enclosed('(', ')', |parser| {
                let precision = parser.number("a precision", 1, 38)?;
                let scale = if parser.eat(',') { parser.number("a scale", 0, precision)? } else { 0 };
                Ok(DataType::Decimal128(precision as u8, scale as i8))
            })?,
            "decimal" | "numeric" => DataType::Decimal128(10, 0),
            "array" => types::list_of(self.enclosed('<', '>', unnamed)?),
            "map" => self.enclosed('<', '>', |parser| {
                let key = unnamed(parser)?;
                if parser.eat(',') { Ok(types::map_of(key, unnamed(parser)?)) } else { Err(parser.expected("a comma")) }
            })?,
            "struct" => DataType::Struct(self.enclosed('<', '>', |parser| parser.named_fields(depth + 1))?.into()),
            "uniontype" => types::union_of(self.enclosed('<', '>', |parser| parser.separated(unnamed))?)?,
            _ => {
                self.rest = before;
                return Err(self.expected("a type"));
            }
        };
        Ok(Field::new(name, data_type, true))
    }
}

/// `name` in backticks.
pub fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn quoted_if_needed(name: &str) -> String {
    let plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if plain { name.to_owned() } else { quoted(name) }
}

/// A schema as [`parse_schema`] takes it.
pub fn schema_text(schema: &Schema) -> String {
    let columns =
        schema.fields().iter().map(|field| format!("{} {}", quoted_if_needed(field.name()), type_text(field)));
    columns.collect::<Vec<_>>().join(", ")
}

/// The Hive name of a field's logical type, or a name in the same style for a type that Hive lacks.
pub fn type_text(field: &Field) -> String {
    spell_type(field, quoted_if_needed)
}

/// [`type_text`] with every struct field's name in backticks, since it may be a reserved word.
pub fn ddl_type_text(field: &Field) -> String {
    spell_type(field, quoted)
}

fn spell_type(field: &Field, spell_name: fn(&str) -> String) -> String {
    use DataType::*;
    let joined = |fields: &mut dyn Iterator<Item = &arrow_schema::FieldRef>| {
        fields.map(|field| spell_type(field, spell_name)).collect::<Vec<_>>().join(",")
    };
    match field.data_type() {
        Null => "void".into(),
        Boolean => "boolean".into(),
        Int8 => "tinyint".into(),
        Int16 => "smallint".into(),
        Int32 => "int".into(),
        Int64 => "bigint".into(),
        UInt8 => "unsigned tinyint".into(),
        UInt16 => "unsigned smallint".into(),
        UInt32 => "unsigned int".into(),
        UInt64 => "unsigned bigint".into(),
        Float16 => "half float".into(),
        Float32 => "float".into(),
        Float64 => "double".into(),
        Utf8 => TextLimit::of(field).map_or("string".into(), |limit| limit.to_string()),
        Binary => "binary".into(),
        FixedSizeBinary(length) => format!("binary({length})"),
        Date32 => "date".into(),
        Timestamp(_, None) => "timestamp".into(),
        Timestamp(_, Some(_)) => "timestamp with local time zone".into(),
        Time32(unit) | Time64(unit) => format!("time({})", fraction_digits(*unit)),
        Duration(unit) => format!("duration({})", fraction_digits(*unit)),
        Interval(_) => "interval".into(),
        Decimal128(precision, scale) | Decimal256(precision, scale) => format!("decimal({precision},{scale})"),
        List(item) => format!("array<{}>", spell_type(item, spell_name)),
        Map(entries, _) => format!("map<{}>", joined(&mut types::child_fields(entries.data_type()).into_iter())),
        Union(fields, _) => {
            format!("uniontype<{}>", joined(&mut types::union_variants(fields).map(|(_, field)| field)))
        }
        Struct(fields) => {
            let members = fields.iter().map(|f| format!("{}:{}", spell_name(f.name()), spell_type(f, spell_name)));
            format!("struct<{}>", members.collect::<Vec<_>>().join(","))
        }
        other => other.to_string(),
    }
}

/// The digits after the point that a unit holds.
pub fn fraction_digits(unit: TimeUnit) -> u32 {
    match unit {
        TimeUnit::Second => 0,
        TimeUnit::Millisecond => 3,
        TimeUnit::Microsecond => 6,
        TimeUnit::Nanosecond => 9,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_is_spelled_as_it_was_parsed() {
        let text = "a boolean, b tinyint, c smallint, d int, e bigint, f float, g double, h string, i binary, j date, \
                    k timestamp, l timestamp with local time zone, m char(5), n varchar(9), u unsigned bigint, v void, w binary(16), x half float, o decimal(38,10), \
                    `p ``q` array<map<string,struct<`x y`:char(2),z:uniontype<int,string>>>>";
        assert_eq!(schema_text(&parse_schema(text).unwrap()), text);
    }

    #[test]
    fn other_spellings() {
        let schema = parse_schema(" STRUCT< a : INTEGER , b:Decimal, c:double precision > ").unwrap();
        assert_eq!(schema_text(&schema), "a int, b decimal(10,0), c double");
    }

    #[test]
    fn mistakes_name_their_place() {
        for (text, said) in [
            ("a itn", "a type at character 3"),
            ("a decimal(39,0)", "a precision from 1 to 38"),
            ("a array<int", "`>` at character 12, but has the end"),
            ("a int b int", "a comma"),
            ("a int, a int", "`a` twice"),
            ("", "a column name"),
        ] {
            let message = parse_schema(text).unwrap_err().to_string();
            assert!(message.contains(said), "{message}");
        }
    }
}
