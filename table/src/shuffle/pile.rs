//! Copies rows from many batches, in any mix of layouts, into one that owns its memory.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{
    Array, ArrayRef, DictionaryArray, Int32Array, RecordBatch, UInt32Array, downcast_primitive_array, make_array,
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, BooleanBufferBuilder, Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, SchemaRef, TimeUnit};
use pilaster_encoding::arrays::{binary_array, dictionary_array, string_array};
use pilaster_encoding::flatten::flatten;
use pilaster_scan::conform::{Target, conform_array};
use pilaster_scan::dictionary::DictionaryBuilder;
use pilaster_scan::layout::{ByteValues, FlatBytes, WIDE_TIMESTAMP, batch_of};
use pilaster_scan::types::map_leaves;
use pilaster_scan::{Error, Result};

/// A larger dictionary would cost more to carry to every output than it saves.
const MOST_ENTRIES: usize = 4096;

/// Consecutive rows of one batch.
pub trait Pick: Copy + Sync {
    fn batch(self) -> usize;
    fn start(self) -> usize;
    fn len(self) -> usize;
}

#[derive(Clone, Copy)]
pub struct Run {
    pub batch: u32,
    pub start: u32,
    pub len: u32,
}

impl Pick for Run {
    fn batch(self) -> usize {
        self.batch as usize
    }

    fn start(self) -> usize {
        self.start as usize
    }

    fn len(self) -> usize {
        self.len as usize
    }
}

/// A batch and a row of it.
impl Pick for (u32, u32) {
    fn batch(self) -> usize {
        self.0 as usize
    }

    fn start(self) -> usize {
        self.1 as usize
    }

    fn len(self) -> usize {
        1
    }
}

/// The one layout that holds every value of a logical type.
pub fn uniform_type(logical: &DataType) -> DataType {
    map_leaves(logical, &|leaf| match leaf {
        DataType::Timestamp(TimeUnit::Nanosecond, _) => WIDE_TIMESTAMP,
        other => other.clone(),
    })
}

pub struct Pile {
    schema: SchemaRef,
    columns: Vec<Column>,
}

struct Column {
    logical: DataType,
    arrays: Vec<ArrayRef>,
    /// For each batch. Empty if none has a NULL.
    nulls: Vec<Option<NullBuffer>>,
    values: Values,
}

enum Values {
    Fixed(Vec<Buffer>),
    Bytes,
    /// Strings whose dictionaries have few entries between them: those, and each batch's keys in terms of them.
    Keyed(ArrayRef, Vec<Vec<i32>>),
    Other,
}

impl Pile {
    pub fn new(schema: &SchemaRef, batches: &[RecordBatch]) -> Result<Self> {
        let columns = schema.fields().iter().enumerate().map(|(position, field)| {
            Column::new(field.data_type(), batches.iter().map(|batch| batch.column(position).clone()).collect())
        });
        Ok(Self { schema: schema.clone(), columns: columns.collect::<Result<_>>()? })
    }

    /// The picked rows, of which there must be some.
    pub fn gather(&self, picks: &[impl Pick]) -> Result<RecordBatch> {
        let rows = picks.iter().map(|pick| pick.len()).sum();
        let columns = self.columns.iter().map(|column| column.gather(picks, rows)).collect::<Result<_>>()?;
        batch_of(&self.schema, columns, rows)
    }
}

impl Column {
    fn new(logical: &DataType, mut arrays: Vec<ArrayRef>) -> Result<Self> {
        let is_bytes = matches!(logical, DataType::Utf8 | DataType::Binary);
        if !is_bytes && (logical.is_nested() || arrays.iter().any(|array| array.data_type() != arrays[0].data_type())) {
            let uniform = uniform_type(logical);
            arrays = arrays.iter().map(|array| conform_array(array, &uniform, Target::Exact)).collect::<Result<_>>()?;
        }
        let values = match logical.primitive_width() {
            _ if is_bytes => shared_dictionary(logical, &arrays)?.unwrap_or(Values::Bytes),
            Some(1 | 2 | 4 | 8 | 16) if !matches!(logical, DataType::Interval(_)) => {
                Values::Fixed(arrays.iter().map(|array| values_of(array)).collect())
            }
            _ => Values::Other,
        };
        let mut nulls: Vec<_> =
            arrays.iter().map(|array| array.nulls().filter(|n| n.null_count() > 0).cloned()).collect();
        if nulls.iter().all(Option::is_none) {
            nulls.clear();
        }
        Ok(Self { logical: logical.clone(), arrays, nulls, values })
    }

    fn gather(&self, picks: &[impl Pick], rows: usize) -> Result<ArrayRef> {
        match &self.values {
            Values::Fixed(buffers) => {
                let data_type = self.arrays[0].data_type();
                let values = match data_type.primitive_width() {
                    Some(1) => fixed::<u8>(buffers, picks, rows),
                    Some(2) => fixed::<u16>(buffers, picks, rows),
                    Some(4) => fixed::<u32>(buffers, picks, rows),
                    Some(8) => fixed::<u64>(buffers, picks, rows),
                    _ => fixed::<i128>(buffers, picks, rows),
                };
                let data = ArrayData::builder(data_type.clone()).len(rows).add_buffer(values);
                Ok(make_array(data.nulls(self.nulls(picks, rows)).build()?))
            }
            Values::Keyed(entries, renumbered) if entries.len() <= (rows / 4).max(64) => {
                let theirs: Vec<&[i32]> =
                    self.arrays.iter().map(|array| &array.as_dictionary::<Int32Type>().keys().values()[..]).collect();
                let mut keys = Vec::with_capacity(rows);
                for pick in picks {
                    let (theirs, ours) =
                        (&theirs[pick.batch()][pick.start()..][..pick.len()], &renumbered[pick.batch()]);
                    // The key of a NULL may be anything.
                    keys.extend(theirs.iter().map(|&key| ours.get(key as usize).copied().unwrap_or(0)));
                }
                let keys = Int32Array::new(keys.into(), self.nulls(picks, rows));
                Ok(Arc::new(dictionary_array(keys, entries.clone())?))
            }
            Values::Keyed(..) | Values::Bytes => self.bytes(picks, rows),
            Values::Other => {
                let each_row =
                    |pick: &_| (Pick::start(*pick)..).take(Pick::len(*pick)).zip(std::iter::repeat(Pick::batch(*pick)));
                let rows: Vec<_> = picks.iter().flat_map(each_row).map(|(row, batch)| (batch, row)).collect();
                let arrays: Vec<&dyn Array> = self.arrays.iter().map(AsRef::as_ref).collect();
                Ok(arrow_select::interleave::interleave(&arrays, &rows)?)
            }
        }
    }

    fn nulls(&self, picks: &[impl Pick], rows: usize) -> Option<NullBuffer> {
        if let ([Some(nulls)], true) = (&self.nulls[..], picks.len() == rows) {
            let (bits, first) = (nulls.validity(), nulls.offset());
            let is_valid = |at: usize| bits[at / 8] >> (at % 8) & 1 == 1;
            let valid = BooleanBuffer::collect_bool(rows, |row| is_valid(first + picks[row].start()));
            return Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0);
        }
        self.nulls.first()?;
        let mut valid = BooleanBufferBuilder::new(rows);
        for pick in picks {
            match &self.nulls[pick.batch()] {
                None => valid.append_n(pick.len(), true),
                Some(nulls) if pick.len() == 1 => valid.append(nulls.is_valid(pick.start())),
                Some(nulls) => {
                    let first = nulls.offset() + pick.start();
                    valid.append_packed_range(first..first + pick.len(), nulls.validity());
                }
            }
        }
        Some(NullBuffer::new(valid.finish())).filter(|nulls| nulls.null_count() > 0)
    }

    fn bytes(&self, picks: &[impl Pick], rows: usize) -> Result<ArrayRef> {
        let sources: Vec<ByteValues> = self.arrays.iter().map(|array| ByteValues::of(array)).collect::<Result<_>>()?;
        if let ([array], true) = (&self.arrays[..], picks.len() == rows)
            && !matches!(array.data_type(), DataType::Utf8 | DataType::Binary)
        {
            // Views and keys are put in order first, so that the bytes move once and in whole vectors.
            let order = UInt32Array::from_iter_values(picks.iter().map(|pick| pick.start() as u32));
            if let Some(flat) = flatten(&arrow_select::take::take(array, &order, None)?) {
                return Ok(flat);
            }
        }
        let (mut pieces, mut ends, mut total) = (Vec::with_capacity(picks.len()), Vec::with_capacity(rows + 1), 0);
        ends.push(0);
        for pick in picks {
            match sources[pick.batch()] {
                ByteValues { flat: FlatBytes::Offsets { offsets, data }, keys: None } => {
                    let offsets = &offsets[pick.start()..=pick.start() + pick.len()];
                    let shift = (total as i32).wrapping_sub(offsets[0]);
                    ends.extend(offsets[1..].iter().map(|end| end.wrapping_add(shift)));
                    let piece = &data[offsets[0] as usize..offsets[pick.len()] as usize];
                    total += piece.len();
                    pieces.push(piece);
                }
                values => {
                    let nulls = self.nulls.get(pick.batch()).and_then(Option::as_ref);
                    for row in pick.start()..pick.start() + pick.len() {
                        let piece = if nulls.is_some_and(|nulls| nulls.is_null(row)) { &[] } else { values.get(row) };
                        total += piece.len();
                        ends.push(total as i32);
                        pieces.push(piece);
                    }
                }
            }
        }
        if i32::try_from(total).is_err() {
            return Err(Error::unsupported("neighbouring rows hold more than 2 GiB in one column"));
        }
        let mut data = Vec::with_capacity(total);
        pieces.into_iter().for_each(|piece| data.extend_from_slice(piece));
        bytes_array(&self.logical, ends, data, self.nulls(picks, rows))
    }
}

fn values_of(array: &dyn Array) -> Buffer {
    downcast_primitive_array!(array => array.values().inner().clone(), _ => array.to_data().buffers()[0].clone())
}

fn fixed<T: ArrowNativeType>(buffers: &[Buffer], picks: &[impl Pick], rows: usize) -> Buffer {
    let sources: Vec<&[T]> = buffers.iter().map(Buffer::typed_data).collect();
    if let (&[source], true) = (&sources[..], picks.len() == rows) {
        return picks.iter().map(move |pick| source[pick.start()]).collect::<Vec<T>>().into();
    }
    if picks.len() == rows {
        return picks.iter().map(|pick| sources[pick.batch()][pick.start()]).collect::<Vec<T>>().into();
    }
    /// A copy of a fixed length needs no call.
    const SHORT: usize = 8;
    let mut values = Vec::with_capacity(rows + SHORT);
    for pick in picks {
        let source = &sources[pick.batch()][pick.start()..];
        match source.first_chunk::<SHORT>() {
            Some(short) if pick.len() <= SHORT => {
                values.extend_from_slice(short);
                values.truncate(values.len() - (SHORT - pick.len()));
            }
            _ => values.extend_from_slice(&source[..pick.len()]),
        }
    }
    values.into()
}

fn bytes_array(logical: &DataType, ends: Vec<i32>, data: Vec<u8>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let values = binary_array(ends, data.into(), nulls)?;
    Ok(if *logical == DataType::Utf8 { Arc::new(string_array(values)?) } else { Arc::new(values) })
}

fn shared_dictionary(logical: &DataType, arrays: &[ArrayRef]) -> Result<Option<Values>> {
    let (mut entries, mut renumbered) = (DictionaryBuilder::default(), Vec::new());
    for array in arrays {
        let Some(theirs) = array.as_dictionary_opt::<Int32Type>().map(DictionaryArray::values) else { return Ok(None) };
        if theirs.len().max(entries.len()) > MOST_ENTRIES || entries.data().len() > 64 * MOST_ENTRIES {
            return Ok(None);
        }
        let flat = FlatBytes::of(theirs)?;
        renumbered.push((0..theirs.len()).map(|key| entries.intern(flat.get(key)) as i32).collect());
    }
    if entries.is_empty() || entries.data().len() > 64 * MOST_ENTRIES {
        return Ok(None);
    }
    let ends = entries.entries().scan(0, |end, entry| Some(*end + entry.len() as i32).inspect(|&next| *end = next));
    let entries = bytes_array(logical, std::iter::once(0).chain(ends).collect(), entries.data().to_vec(), None)?;
    Ok(Some(Values::Keyed(entries, renumbered)))
}
