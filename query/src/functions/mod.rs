//! Hive's operators and functions. Each takes typed arguments, converts them as Hive would, and gives a typed result.

pub(crate) mod aggregates;
pub(crate) mod cast;
mod collect_set;
pub(crate) mod collections;
mod comparisons;
mod date_format;
mod dates;
mod decimal;
pub(crate) mod generators;
mod json;
pub(crate) mod kernel;
mod math;
mod operators;
pub(crate) mod regexp;
mod spelling;
mod strings;
mod tuples;
mod url;

use pilaster_scan::{Error, Result};

pub(crate) use self::comparisons::{balanced, comparable};
pub(crate) use self::dates::{Clock, interval, seconds_and_nanos};
pub(crate) use self::kernel::opaque;
pub(crate) use self::math::hash;
pub(crate) use self::tuples::tuple_in;
use crate::error::{unknown, wrong};
use crate::settings::Settings;
use crate::typed::Typed;
use crate::types::Type;

/// What functions may know of the statement that they are in.
pub(crate) struct Context<'a> {
    pub clock: Clock,
    pub database: &'a str,
    pub settings: &'a Settings,
}

pub(crate) struct Call<'a> {
    pub name: &'a str,
    pub arguments: Vec<Typed>,
    pub context: &'a Context<'a>,
}

/// Names, separated by spaces, and what binds a call of any of them.
type Function = (&'static str, fn(Call) -> Result<Typed>);

const SCALARS: [&[Function]; 10] = [
    operators::FUNCTIONS,
    comparisons::FUNCTIONS,
    math::FUNCTIONS,
    strings::FUNCTIONS,
    dates::FUNCTIONS,
    regexp::FUNCTIONS,
    json::FUNCTIONS,
    url::FUNCTIONS,
    spelling::FUNCTIONS,
    collections::FUNCTIONS,
];

/// Hive has these, so a script that calls one has made no mistake.
const UNSUPPORTED: &str = "aes_decrypt aes_encrypt context_ngrams create_union current_user histogram_numeric in_file \
    java_method logged_in_user mask_hash ngrams reflect reflect2 sentences version xpath xpath_boolean xpath_double \
    xpath_float xpath_int xpath_long xpath_number xpath_short xpath_string";

fn find<T: Copy>(table: &[(&'static str, T)], name: &str) -> Option<T> {
    table.iter().find(|(names, _)| names.split(' ').any(|own| own == name)).map(|(_, bind)| *bind)
}

/// The names of all functions and operators, in order.
pub(crate) fn names() -> Vec<&'static str> {
    let scalars = SCALARS.into_iter().flatten().map(|(names, _)| *names);
    let others = aggregates::names().chain(generators::names());
    let mut names: Vec<&str> = scalars.chain(others).flat_map(|names| names.split(' ')).collect();
    names.sort_unstable();
    names
}

impl Context<'_> {
    pub fn call(&self, name: &str, arguments: Vec<Typed>) -> Result<Typed> {
        if find(&[(UNSUPPORTED, ())], name).is_some() {
            return Err(Error::unsupported(format!("the function `{name}` is not supported")));
        }
        let bind =
            SCALARS.iter().find_map(|table| find(table, name)).ok_or_else(|| unknown("function", name, names()))?;
        bind(Call { name, arguments, context: self })
    }

    /// Gives all values the type that `common` finds for them.
    pub fn unified(&self, values: Vec<Typed>, common: fn(&Type, &Type) -> Option<Type>) -> Result<(Vec<Typed>, Type)> {
        let ty = values.iter().try_fold(Type::Void, |held, next| {
            common(&held, &next.ty).ok_or_else(|| {
                Error::invalid_argument(format!("{held} and {} do not go together", next.ty))
                    .with_help("cast one of them")
            })
        })?;
        Ok((values.into_iter().map(|value| self.convert(value, &ty)).collect::<Result<_>>()?, ty))
    }
}

impl Call<'_> {
    pub fn exactly<const N: usize>(&mut self) -> Result<[Typed; N]> {
        self.count(N, N)?;
        std::mem::take(&mut self.arguments).try_into().or_else(|_| wrong(self.name))
    }

    pub fn count(&self, least: usize, most: usize) -> Result<()> {
        let wanted = match most {
            _ if (least..=most).contains(&self.arguments.len()) => return Ok(()),
            1 if least == 1 => "1 argument".to_owned(),
            _ if least == most => format!("{least} arguments"),
            usize::MAX => format!("{least} or more arguments"),
            _ => format!("{least} to {most} arguments"),
        };
        wrong(format!("`{}` takes {wanted}, but has {}", self.name, self.arguments.len()))
    }

    pub fn mismatch<T>(&self, types: &[&Type]) -> Result<T> {
        let types: Vec<String> = types.iter().map(ToString::to_string).collect();
        wrong(format!("`{}` does not take {}", self.name, types.join(" and ")))
    }

    /// The arguments, converted to the types that `signature` has a letter for: `s`tring, `b`inary, `i`nteger, `f` for
    /// double, `d`ate and `t`imestamp. Those after `?` may be left out, and one before `*` may repeat.
    pub fn take(&mut self, signature: &str) -> Result<Vec<Typed>> {
        let letters: Vec<char> = signature.chars().filter(char::is_ascii_alphabetic).collect();
        self.count(
            signature.find('?').unwrap_or(letters.len()),
            if signature.ends_with('*') { usize::MAX } else { letters.len() },
        )?;
        let arguments = std::mem::take(&mut self.arguments).into_iter().enumerate();
        arguments.map(|(position, own)| self.converted(own, letters[position.min(letters.len() - 1)])).collect()
    }

    pub fn converted(&self, value: Typed, letter: char) -> Result<Typed> {
        let (to, is_taken) = match letter {
            's' => (Type::String, value.ty.is_primitive()),
            'b' => (Type::Binary, value.ty == Type::Binary),
            'i' => (Type::BigInt, value.ty.is_number()),
            'f' => (Type::Double, value.ty.is_number() || value.ty == Type::Timestamp),
            'd' => (Type::Date, value.ty.is_time()),
            _ => (Type::Timestamp, value.ty.is_time()),
        };
        match is_taken || value.ty.is_text() || value.ty == Type::Void {
            true => self.context.convert(value, &to),
            false => wrong(format!("`{}` needs {to} here, but has {}", self.name, value.ty)),
        }
    }
}
