//! The names of a table's new files.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pilaster_scan::Compression;

use crate::Format;
use crate::bucket::hive_bucket;
use crate::format::suffix_of_codec;

/// Names from the table's folder, without end.
pub(crate) type Names = Box<dyn Iterator<Item = PathBuf> + Send + Sync>;

/// The names in each folder that stay in use.
#[derive(Default)]
pub(crate) struct Taken(HashMap<PathBuf, HashSet<OsString>>);

impl<'a> FromIterator<&'a PathBuf> for Taken {
    fn from_iter<I: IntoIterator<Item = &'a PathBuf>>(files: I) -> Self {
        let mut taken = Self::default();
        for (folder, name) in files.into_iter().filter_map(|file| file.parent().zip(file.file_name())) {
            taken.0.entry(folder.to_owned()).or_default().insert(name.to_owned());
        }
        taken
    }
}

/// How the files of a format end.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Endings {
    part: String,
    /// Hive's bucket files have no extension, so they get one only if readers need it.
    bucket: String,
}

impl Endings {
    pub fn new(format: Format, codec: Option<Compression>) -> Self {
        let extension = if format == Format::HIVE_TEXT { String::new() } else { format!(".{}", format.short_name()) };
        match format.is_text() {
            true => {
                Self { part: extension.clone() + &suffix_of_codec(codec), bucket: extension + &suffix_of_codec(codec) }
            }
            false => Self { part: extension, bucket: String::new() },
        }
    }
}

impl Taken {
    fn in_folder(&self, folder: &Path) -> impl Iterator<Item = &OsString> {
        self.0.get(folder).into_iter().flatten()
    }

    /// `part-00000.orc` and so on, after any such names in `folder`.
    pub fn numbered(&self, folder: &Path, prefix: &'static str, endings: &Endings) -> Names {
        let number = |name: &OsString| -> Option<u64> {
            name.to_str()?
                .strip_prefix(prefix)?
                .strip_prefix('-')?
                .split('.')
                .next()?
                .parse::<u32>()
                .ok()
                .map(u64::from)
        };
        let first = self.in_folder(folder).filter_map(number).max().map_or(0, |last| last + 1);
        let (folder, ending) = (folder.to_owned(), endings.part.clone());
        Box::new((first..).map(move |number| folder.join(format!("{prefix}-{number:05}{ending}"))))
    }

    /// `000003_0`, then `000003_0_copy_1` and so on, as Hive names them.
    pub fn of_bucket(&self, folder: &Path, bucket: u32, endings: &Endings) -> Names {
        let start = format!("{bucket:06}_0");
        let taken: HashSet<OsString> = self
            .in_folder(folder)
            .filter(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
            .cloned()
            .collect();
        let (folder, ending) = (folder.to_owned(), endings.bucket.clone());
        let name =
            move |copy| if copy == 0 { format!("{start}{ending}") } else { format!("{start}_copy_{copy}{ending}") };
        let free = (0_u64..).map(name).filter(move |name| !taken.contains(&OsString::from(name)));
        Box::new(free.map(move |name| folder.join(name)))
    }

    /// `000003_0`, `000004_0` and so on, each as a copy if its name is taken.
    pub fn of_tasks(&self, folder: &Path, first: u32, endings: &Endings) -> Names {
        let here = Self([(folder.to_owned(), self.in_folder(folder).cloned().collect())].into());
        let (folder, endings) = (folder.to_owned(), endings.clone());
        Box::new((first..).filter_map(move |task| here.of_bucket(&folder, task, &endings).next()))
    }

    pub fn has_bucket(&self, folder: &Path, bucket: u32) -> bool {
        self.in_folder(folder).any(|name| hive_bucket(name.as_ref()) == Some(bucket))
    }
}
