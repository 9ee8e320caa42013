//! Works out a file's decimal mark and order of day and month from the cells that allow only one.

use super::chunk::Chunk;
use super::plan::Plan;
use crate::DateOrder;
use crate::value::number::mark_shown_by;
use crate::value::time::{Moment, order_shown_by};
use crate::value::{Cause, Spelling};

const LONGEST_VALUE: usize = 48;

/// How many cells of a column spoke for each custom.
#[derive(Clone, Copy, Default)]
struct Votes {
    point: usize,
    comma: usize,
    day_first: usize,
    month_first: usize,
    /// A cell was open to two readings.
    is_open: bool,
    /// A cell had a point that showed nothing.
    has_point: bool,
}

impl Votes {
    fn count(&mut self, cell: &[u8]) {
        if cell.len() > LONGEST_VALUE || !cell.iter().take(4).any(u8::is_ascii_digit) {
            return;
        }
        match mark_shown_by(cell) {
            Some(b'.') => self.point += 1,
            Some(_) => self.comma += 1,
            None => {
                self.is_open |= cell.contains(&b',');
                self.has_point |= cell.contains(&b'.');
            }
        }
        if cell.iter().take(3).skip(1).any(|byte| matches!(byte, b'/' | b'-')) {
            self.day_first += usize::from(order_shown_by(cell) == Some(DateOrder::DayFirst));
            self.month_first += usize::from(order_shown_by(cell) == Some(DateOrder::MonthFirst));
            let lenient = Spelling { lenient: true, ..Spelling::default() };
            self.is_open |= Moment::parse(cell, &lenient) == Err(Cause::AmbiguousDate);
        }
    }

    fn date_order(&self) -> Option<DateOrder> {
        match (self.day_first, self.month_first) {
            (0, 0) => None,
            (day_first, month_first) if day_first >= month_first => Some(DateOrder::DayFirst),
            _ => Some(DateOrder::MonthFirst),
        }
    }
}

/// Fills in what the plan's spellings leave open. Only unusual text is looked at beyond its first block.
pub fn survey(plan: &mut Plan, sample: &mut Chunk) {
    let (mut rows, mut cells) = (plan.rows(sample.rows.start), Vec::new());
    let mut votes = vec![Votes::default(); plan.sources.len()];
    let is_typed = |column: usize| plan.inferred.is_some() || plan.schema.field(column).data_type().is_primitive();
    let may_have_commas = plan.dialect.delimiter() == b';';
    while rows.advance(sample).is_ok_and(|more| more) {
        for (column, votes) in votes.iter_mut().enumerate().filter(|(column, _)| is_typed(*column)) {
            rows.column(plan.sources[column], &mut sample.text, &mut cells);
            // Enough is known of a column once it has shown a custom this often.
            for cell in &cells {
                if votes.point.max(votes.comma) < 8 {
                    votes.count(cell.of(&sample.text).trim_ascii());
                }
            }
        }
        if !may_have_commas && !votes.iter().any(|votes| votes.is_open) {
            break;
        }
    }
    let columns_for = |count: fn(&Votes) -> usize| votes.iter().filter(|votes| count(votes) > 0).count();
    let (points, commas) = (columns_for(|votes| votes.point), columns_for(|votes| votes.comma));
    // Elsewhere than between semicolons, `1,2` is as likely a list.
    let mark =
        if may_have_commas && commas > 0 && commas >= points { Some(b',') } else { (points > 0).then_some(b'.') };
    let mut orders = votes.iter().filter_map(Votes::date_order);
    let shared_order = orders.next().filter(|first| orders.all(|order| order == *first));
    for (spelling, votes) in plan.spellings.iter_mut().zip(&votes) {
        let own_mark = match (votes.point, votes.comma) {
            (1.., 0) => Some(b'.'),
            (0, 1..) if may_have_commas => Some(b','),
            _ => None,
        };
        spelling.decimal_mark = spelling.decimal_mark.or(own_mark).or(mark);
        spelling.doubts_point = may_have_commas && votes.has_point && spelling.decimal_mark.is_none();
        spelling.date_order = spelling.date_order.or(votes.date_order()).or(shared_order);
    }
}
