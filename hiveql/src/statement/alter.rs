//! `ALTER`.

use pilaster_scan::Result;
use sqlparser::tokenizer::Token;

use super::Cursor;
use crate::syntax::{Change, Place, Statement, Storage};

const REFUSED: [&str; 10] = [
    "archive",
    "unarchive",
    "compact",
    "skewed by",
    "enable",
    "disable",
    "add constraint",
    "drop constraint",
    "update statistics",
    "set owner",
];

impl Cursor<'_> {
    pub(super) fn alter(&mut self) -> Result<Statement> {
        if self.eat("database|schema") {
            let name = self.name()?;
            self.expect("set dbproperties")?;
            return Ok(Statement::AlterDatabase { name, properties: self.properties()? });
        }
        let is_view = self.sees("view");
        self.expect("table|view")?;
        let table = self.table_name()?;
        if is_view && self.sees("as") {
            return self.view(table, true, false);
        }
        if self.eat("recover partitions") {
            return Ok(Statement::Repair { table, adds: true, drops: false });
        }
        if self.eat("touch") {
            return Ok(Statement::Alter { table, partition: self.partition()?, change: Change::Touch });
        }
        Ok(Statement::Alter { table, partition: self.partition()?, change: self.change()? })
    }

    fn change(&mut self) -> Result<Change> {
        self.refuse_any(&REFUSED)?;
        Ok(if self.eat("rename to") {
            match self.sees("partition") {
                true => Change::RenamePartition(self.partition()?),
                false => Change::Rename(self.table_name()?),
            }
        } else if self.sees("exchange partition") {
            self.skip(1);
            let partition = self.partition()?;
            self.expect("with table")?;
            Change::Exchange { partition, from: self.table_name()? }
        } else if self.eat("add columns") {
            Change::AddColumns { columns: self.list(Self::column)?, cascade: self.cascade() }
        } else if self.eat("replace columns") {
            Change::ReplaceColumns { columns: self.list(Self::column)?, cascade: self.cascade() }
        } else if self.eat("change column") || self.eat("change") {
            let (old, new) = (self.name()?, self.column()?);
            let place =
                if self.eat("first") { Some(Place::First) } else { self.after("after", Self::name)?.map(Place::After) };
            Change::ChangeColumn { old, new, place, cascade: self.cascade() }
        } else if self.eat("add") {
            self.added_partitions()?
        } else if self.eat("drop") {
            let (if_exists, partitions) = (self.eat("if exists"), self.separated(Self::partition_conditions)?);
            self.eat("purge");
            Change::DropPartitions { if_exists, partitions }
        } else if self.eat("set") {
            self.setting()?
        } else if self.eat("unset tblproperties") {
            Change::UnsetProperties { if_exists: self.eat("if exists"), keys: self.list(Self::string)? }
        } else if self.eat("clustered by") {
            Change::Cluster(Some(self.clustering()?))
        } else {
            let plain = [
                ("not clustered", Change::Cluster(None)),
                ("not sorted", Change::NotSorted),
                ("concatenate", Change::Concatenate),
            ];
            plain
                .into_iter()
                .find(|(phrase, _)| self.eat(phrase))
                .ok_or_else(|| self.expected("a change such as ADD, DROP or SET"))?
                .1
        })
    }

    pub(super) fn cascade(&mut self) -> bool {
        !self.eat("restrict") && self.eat("cascade")
    }

    fn added_partitions(&mut self) -> Result<Change> {
        let (if_not_exists, mut partitions) = (self.eat("if not exists"), Vec::new());
        while self.sees("partition") {
            partitions.push((self.partition()?, self.after("location", Self::string)?));
        }
        if partitions.is_empty() {
            Err(self.expected("COLUMNS or PARTITION"))
        } else {
            Ok(Change::AddPartitions { if_not_exists, partitions })
        }
    }

    fn partition_conditions(&mut self) -> Result<Vec<(String, String, String)>> {
        self.expect("partition")?;
        self.list(|cursor| {
            let key = cursor.name()?;
            let operator = match cursor.peek() {
                Token::DoubleEq => Token::Eq.to_string(),
                own @ (Token::Eq | Token::Neq | Token::Lt | Token::LtEq | Token::Gt | Token::GtEq) => own.to_string(),
                _ => return Err(cursor.expected("a comparison")),
            };
            cursor.skip(1);
            Ok((key, operator, cursor.partition_value()?))
        })
    }

    /// What follows `SET`.
    fn setting(&mut self) -> Result<Change> {
        let mut storage = Storage::default();
        if self.eat("tblproperties") {
            return self.properties().map(Change::SetProperties);
        } else if self.eat("location") {
            return self.string().map(Change::SetLocation);
        } else if self.eat("serdeproperties") {
            storage.serde_properties = self.properties()?;
        } else if self.eat("serde") {
            (storage.serde, storage.serde_properties) =
                (Some(self.string()?), self.properties_after("with serdeproperties")?);
        } else if self.eat("fileformat") {
            (storage.format, storage.serde) = (Some(self.file_format()?), self.after("serde", Self::string)?);
        } else {
            return Err(self.expected("TBLPROPERTIES, LOCATION, SERDE, SERDEPROPERTIES or FILEFORMAT"));
        }
        Ok(Change::SetStorage(storage))
    }
}
