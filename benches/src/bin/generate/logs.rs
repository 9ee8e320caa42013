//! Logs like those that fill Hive warehouses.

use std::io::{self, Write};

use rand::RngExt;

use crate::{Random, skewed, word};

pub const WEBLOG_SCHEMA: &str = "p_id int, tm bigint, idate bigint, phone bigint";
pub const SEARCHLOG_SCHEMA: &str = "clock string, user_id string, keywords string, click_rank string, url string";

/// A skewed id, a rising millisecond time, a constant day, and phone numbers in runs.
pub fn weblog(rows: u64, random: &mut Random, out: &mut impl Write) -> io::Result<()> {
    let page = skewed(200, 1.58);
    let (mut time, mut phone) = (1_500_000_000_000_u64, 0_u64);
    for row in 0..rows {
        time += random.random_range(0..4);
        if row == 0 || random.random_ratio(1, 7) {
            phone = random.random_range(13_000_000_000..19_000_000_000);
        }
        writeln!(out, "{},{time},20170714,{phone}", page(random) + 1)?;
    }
    Ok(())
}

/// A sorted clock time, a user id, skewed Chinese keywords, a click rank, and skewed URLs.
pub fn searchlog(rows: u64, random: &mut Random, out: &mut impl Write) -> io::Result<()> {
    let users: Vec<u64> = (0..300_000).map(|_| random.random_range(10_u64.pow(15)..10_u64.pow(16))).collect();
    let keywords = keywords(100_000, random);
    let urls = urls(200_000, random);
    let (user, keyword, url) = (skewed(users.len(), 0.5), skewed(keywords.len(), 1.0), skewed(urls.len(), 1.0));
    let rank = skewed(30, 1.3);
    for row in 0..rows {
        let second = row * 86_400 / rows;
        write!(out, "{:02}:{:02}:{:02},", second / 3600, second / 60 % 60, second % 60)?;
        write!(out, "{},[{}],", users[user(random)], keywords[keyword(random)])?;
        writeln!(out, "{} {},{}", rank(random) + 1, rank(random) + 1, urls[url(random)])?;
    }
    Ok(())
}

fn keywords(count: usize, random: &mut Random) -> Vec<String> {
    let characters: Vec<char> = (0..3000).map(|_| random.random_range('\u{4e00}'..='\u{9fa5}')).collect();
    let character = skewed(characters.len(), 0.8);
    (0..count).map(|_| (0..random.random_range(2..8)).map(|_| characters[character(random)]).collect()).collect()
}

fn urls(count: usize, random: &mut Random) -> Vec<String> {
    const ENDINGS: [&str; 4] = ["com", "com.cn", "cn", "net"];
    const FOLDERS: [&str; 8] = ["news", "question", "view", "bbs", "article", "video", "soft", "html"];
    let hosts: Vec<String> =
        (0..5000).map(|n| format!("www.{}.{}", word(3 + n % 3, random), ENDINGS[n % ENDINGS.len()])).collect();
    let host = skewed(hosts.len(), 1.0);
    let url = |_| {
        let folder = FOLDERS[random.random_range(0..FOLDERS.len())];
        format!("{}/{folder}/{}.html", hosts[host(random)], random.random_range(0..10_000_000))
    };
    (0..count).map(url).collect()
}
