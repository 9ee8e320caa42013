//! `LIKE` patterns, matched in one pass with no backtracking past a `%`.

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use memchr::memmem::Finder;

/// What lies between two `%`: literal pieces, with one `_` between each and the next.
struct Segment {
    pieces: Vec<Vec<u8>>,
    first_piece: Finder<'static>,
}

pub(super) struct Pattern {
    /// One more than there are `%`.
    segments: Vec<Segment>,
}

fn starts_character(byte: &u8) -> bool {
    *byte as i8 >= -0x40
}

impl Segment {
    /// What follows this segment, if `text` starts with it.
    fn after<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        self.pieces[1..].iter().try_fold(text.strip_prefix(&self.pieces[0][..])?, |rest, piece| {
            let rest = rest.get(1..)?;
            rest[rest.iter().position(starts_character).unwrap_or(rest.len())..].strip_prefix(&piece[..])
        })
    }

    fn ends(&self, text: &[u8]) -> bool {
        let before_last = text.strip_suffix(&self.pieces[self.pieces.len() - 1][..]);
        let mut earlier = self.pieces.iter().rev().skip(1);
        let strip = |rest: &'_ [u8], piece: &Vec<u8>| {
            rest[..rest.iter().rposition(starts_character)?].strip_suffix(&piece[..]).map(<[u8]>::len)
        };
        before_last.is_some_and(|rest| earlier.try_fold(rest.len(), |end, piece| strip(&text[..end], piece)).is_some())
    }

    /// What follows this segment's first match in `text`.
    fn after_first<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        loop {
            text = &text[self.first_piece.find(text)?..];
            match self.after(text).filter(|_| text.first().is_none_or(starts_character)) {
                Some(rest) => return Some(rest),
                None => text = text.get(1..)?,
            }
        }
    }
}

impl Pattern {
    pub fn new(pattern: &str) -> Self {
        let (mut segments, mut pieces, mut piece) = (Vec::new(), Vec::new(), Vec::new());
        // A last `%` ends the last segment.
        let (mut bytes, mut wildcards) = (pattern.bytes().peekable(), Some(b'%'));
        while let Some(byte) = bytes.next().or_else(|| wildcards.take()) {
            match byte {
                b'\\' => piece.push(bytes.next_if(|next| b"%_".contains(next)).unwrap_or(byte)),
                b'_' | b'%' => pieces.push(std::mem::take(&mut piece)),
                _ => piece.push(byte),
            }
            if byte == b'%' {
                let first_piece = Finder::new(&pieces[0]).into_owned();
                segments.push(Segment { pieces: std::mem::take(&mut pieces), first_piece });
            }
        }
        Self { segments }
    }

    /// What every match starts with.
    pub fn prefix(&self) -> &[u8] {
        &self.segments[0].pieces[0]
    }

    /// True if only the prefix itself matches.
    pub fn is_literal(&self) -> bool {
        matches!(&self.segments[..], [only] if only.pieces.len() == 1)
    }

    /// True if all that starts with the prefix matches.
    pub fn is_prefix(&self) -> bool {
        matches!(&self.segments[..], [first, last] if first.pieces.len() == 1 && matches!(&last.pieces[..], [only] if only.is_empty()))
    }

    /// Which of the values that lie end to end in `data` match.
    ///
    /// Searching is quick only in long text. So all of `data` is searched for one piece, and only its hits are tried.
    pub fn matches_each(&self, offsets: &[i32], data: &[u8]) -> BooleanBuffer {
        let (rows, value) = (offsets.len() - 1, |row: usize| &data[offsets[row] as usize..offsets[row + 1] as usize]);
        let middle = self.segments.get(1..self.segments.len() - 1).unwrap_or_default();
        let Some(Segment { first_piece, .. }) = middle.iter().max_by_key(|segment| segment.pieces[0].len()) else {
            return BooleanBuffer::collect_bool(rows, |row| self.matches(value(row)));
        };
        let (mut matched, mut row) = (BooleanBufferBuilder::new(rows), 0);
        matched.append_n(rows, false);
        while let Some(hit) =
            first_piece.find(&data[offsets[row] as usize..offsets[rows] as usize]).filter(|_| row < rows)
        {
            let end = offsets[row] as usize + hit + first_piece.needle().len();
            row += offsets[row + 1..].iter().take_while(|&&next| (next as usize) < end).count();
            matched.set_bit(row, self.matches(value(row)));
            row += 1;
        }
        matched.finish()
    }

    #[inline]
    pub fn matches(&self, text: &[u8]) -> bool {
        let Some(rest) = self.segments[0].after(text) else { return false };
        let [_, middle @ .., last] = &self.segments[..] else { return rest.is_empty() };
        middle.iter().try_fold(rest, |rest, segment| segment.after_first(rest)).is_some_and(|rest| last.ends(rest))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn slow(pattern: &[char], text: &[char]) -> bool {
        match pattern {
            [] => text.is_empty(),
            ['%', rest @ ..] => (0..=text.len()).any(|skipped| slow(rest, &text[skipped..])),
            ['_', rest @ ..] => !text.is_empty() && slow(rest, &text[1..]),
            ['\\', own @ ('%' | '_'), rest @ ..] | [own, rest @ ..] => {
                text.first() == Some(own) && slow(rest, &text[1..])
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(3000))]
        #[test]
        fn agrees_with_backtracking(pattern in r"[aaa中%%_\\]{0,6}", texts in prop::collection::vec(r"[a中%\\]{0,5}", 0..4)) {
            let characters = |text: &str| text.chars().collect::<Vec<_>>();
            let expected = texts.iter().map(|text| slow(&characters(&pattern), &characters(text))).collect();
            let array = arrow_array::StringArray::from_iter_values(&texts);
            prop_assert_eq!(Pattern::new(&pattern).matches_each(array.value_offsets(), array.value_data()), expected);
        }
    }
}
