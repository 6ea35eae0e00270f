//! A text file reads the same however it is cut. Under a limit of 1 KB, a chunk is about one line.

use std::fs;
use std::io::Write;

use flate2::write::GzEncoder;
use limno::Options;
use limno_testing::{Db, pick, seeds};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

/// The usual values of a column, and those that change its type or its meaning.
const COLUMNS: [(&[&str], &[&str]); 6] = [
    (&["1", "-20", "300", ""], &["007", "1.5", "x", "\"4\"", "99999999999999999999"]),
    (&["1.250", "2.500", "NULL"], &["0.5", "\"1,5\"", "NaN", "0.12345678901234567891"]),
    (&["01/02/2024", "03/03/2024"], &["13/02/2024", "02/13/2024", "1/2/24"]),
    (&["2024-01-31", "2024-02-29"], &["2024-01-31 10:00:00+02", "2023-02-29"]),
    (&["a", "é漢", "\"b\nc\"", "\"\n1,2\n\"", "\"d\"\"\r\n\"\"\""], &["5\" disk", "\"", "\"e\"f"]),
    (&["true", "FALSE", "\\N"], &["\"true\"", "Total"]),
];
const MODES: [&str; 5] = [
    "",
    "",
    ", mode => 'DROPMALFORMED'",
    ", columnNameOfCorruptRecord => 'bad'",
    ", rescuedDataColumn => 'rescued'",
];

fn tiny() -> Db {
    let mut options = Options::default();
    options.memory_limit = Some(1 << 10);
    Db::with_options(options)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::none());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

fn random_csv(random: &mut StdRng) -> (String, String) {
    let (separator, end) = (pick(random, &[",", ";", "\t"]), pick(random, &["\n", "\r\n", "\r"]));
    let columns = Vec::from_iter((0..3).map(|_| pick(random, &COLUMNS)));
    let mut text = pick(random, &["", "", "\u{feff}", "Sales in June\n\n"]).to_owned();
    text += &(["a", "b", "c"].join(separator) + end);
    // The layout is settled by the first 200.
    for _ in 0..pick(random, &[4, 20, 230]) {
        let values = columns.iter().map(|(usual, odd)| {
            let values = if random.random_ratio(1, 150) { odd } else { usual };
            pick(random, values)
        });
        text += &(Vec::from_iter(values).join(separator) + end);
        if random.random_ratio(1, 100) {
            text += pick(random, &["\n", "# note\n", "1\n"]);
        }
    }
    let options = ["", "", ", skipFooter => 2", ", skipRows => 3", ", comment => '#'"];
    (text, format!("format => 'csv'{}{}", pick(random, &options), pick(random, &MODES)))
}

fn random_json(random: &mut StdRng) -> (String, String) {
    let usual = [r#"{"a": 1}"#, r#"{"b": "},{\"", "c": [{"d": 1},{"d": 2}]}"#, "{'b': '}é'}"];
    let odd = [r#"{"a": 1.5}"#, r#"{"a": NaN}"#, "{\n\"e\": {}\n}", r#"{"a": "#, "7", "[]"];
    let objects = (0..20).map(|_| {
        let values: &[&str] = if random.random_ratio(1, 20) { &odd } else { &usual };
        pick(random, values)
    });
    let objects = Vec::from_iter(objects);
    let shapes = [
        ("", "\n", ""),
        ("", "\r\n", "\n"),
        ("", "", ""),
        ("[", ",", "]"),
        ("[\n", ",\n", "\n]\n"),
    ];
    let (open, between, close) = pick(random, &shapes);
    let options = format!("format => 'json', multiLine => {}", random.random_bool(0.3));
    (format!("{open}{}{close}", objects.join(between)), options + pick(random, &MODES))
}

fn random_lines(random: &mut StdRng) -> (String, String) {
    let text = (0..60).map(|_| pick(random, &["a", "é", "\n", "\r", "|", "\u{1a}"])).collect();
    let options = pick(random, &["", ", lineSep => '||'", ", wholetext => true"]);
    (text, format!("format => 'text'{options}"))
}

#[test]
fn chunks_change_no_row_type_warning_or_error() {
    let (mut whole, mut chunked, mut answered) = (Db::new(), tiny(), 0);
    for seed in 0..seeds(120) {
        let mut random = StdRng::seed_from_u64(seed);
        let make = [random_csv, random_json, random_csv, random_lines, random_csv];
        let (text, options) = make[seed as usize % make.len()](&mut random);
        let (file, is_packed) = (whole.path("a.txt"), random.random_bool(0.2));
        fs::write(&file, if is_packed { gzip(text.as_bytes()) } else { text.clone().into() })
            .unwrap();
        let query = format!("SELECT * FROM read_files('{}', {options})", file.display());
        let [expected, found] = [&mut whole, &mut chunked].map(|db| {
            let answer = db.run(&query).map_err(|error| error.to_string())?;
            Ok::<_, String>((answer.names, answer.rows, answer.warnings))
        });
        assert_eq!(found, expected, "seed {seed}: {options} on {text:?}");
        answered += u64::from(found.is_ok());
    }
    assert!(2 * answered > seeds(120), "only {answered} files could be read");
}

/// Only a separator of one byte leads to the fast splitter.
#[test]
fn the_fast_splitter_finds_the_cells_that_the_general_one_does() {
    let usual = ["a", "é漢", "", "a long text that fills much of a block", "\"b,c\"", "\"\""];
    let odd = ["\"", "\\", " ", "#", "\n", "\r", "\"d\"\"\"", "\"e\\\"\"", "\"f\"g", "h,i"];
    let (mut db, mut answered) = (Db::new(), 0);
    for seed in 0..seeds(100) {
        let (random, mut text) = (&mut StdRng::seed_from_u64(seed), "x,y\n".to_owned());
        for _ in 0..12 {
            for end in [",", pick(random, &["\n", "\r\n"])] {
                let values: &[&str] = if random.random_ratio(1, 15) { &odd } else { &usual };
                text += &[pick(random, values), end].concat();
            }
        }
        let option = pick(random, &["", ", quote => ''", r", escape => '\\'", ", comment => '#'"]);
        let [fast, general] = [",", "¦"].map(|mark| {
            let file = db.path("a.csv");
            fs::write(&file, text.replace(',', mark)).unwrap();
            let options =
                format!("sep => '{mark}', header => true, mode => 'DROPMALFORMED'{option}");
            let answer = db.run(&format!("FROM read_files('{}', {options})", file.display()));
            answer.ok().map(|answer| format!("{:?}", answer.rows).replace(mark, ","))
        });
        assert_eq!(fast, general, "seed {seed}: {option} on {text:?}");
        answered += u64::from(fast.is_some());
    }
    assert!(2 * answered > seeds(100), "only {answered} files could be read");
}

#[test]
fn the_last_line_has_its_say() {
    let mut db = tiny();
    let file = db.path("a.csv");
    let rows = format!("n,day\n{}", "1,01/02/2024\n".repeat(300));
    let query = format!("SELECT typeof(n), day FROM csv.`{}` LIMIT 1", file.display());
    for (last, first) in
        [("1.5,13/02/2024", "double|2024-02-01"), ("007,02/13/2024", "string|2024-01-02")]
    {
        fs::write(&file, format!("{rows}{last}")).unwrap();
        assert_eq!(db.answer(&query).lines(), [first]);
    }
    for (last, error) in [("1", "line 302 of"), ("\"1,", "never closed"), ("300,Total", "totals")] {
        fs::write(&file, format!("{rows}{last}")).unwrap();
        assert!(db.error(&query).contains(error), "{last}");
    }
}

#[test]
fn a_late_byte_decides_the_encoding_of_a_packed_file() {
    let mut db = Db::new();
    let file = db.path("a.gz");
    let filler = format!("1,{}\n", "x".repeat(3000)).repeat(220);
    let text = [b"n,place\n", filler.as_bytes(), b"2,S\xe3o Paulo e Concei\xe7\xe3o\n"].concat();
    fs::write(&file, [gzip(&text[..1000]), gzip(&text[1000..])].concat()).unwrap();
    for query in [
        "max(place) FROM csv.`#` WHERE n = 2",
        "substr(value, 3) FROM text.`#` WHERE value LIKE '2%'",
    ] {
        let answer = db.answer(&format!("SELECT {}", query.replace('#', file.to_str().unwrap())));
        assert_eq!(answer.lines(), ["São Paulo e Conceição"]);
        assert!(answer.warnings.concat().contains("windows-1252"));
    }
}

#[test]
fn a_damaged_sequence_file_is_not_read_past_the_memory_limit() {
    let mut db = tiny();
    let folder = db.path("records");
    db.answer(&format!(
        "CREATE TABLE records (a INT) STORED AS SEQUENCEFILE LOCATION '{}'; \
         INSERT INTO records VALUES (1)",
        folder.display()
    ));
    let mut entries = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let part = entries.find(|path| path.is_file()).unwrap();
    let mut file = fs::OpenOptions::new().append(true).open(part).unwrap();
    // The length of a record.
    file.write_all(&i32::MAX.to_be_bytes()).unwrap();
    file.set_len(200 << 20).unwrap();
    let error = db.error("SELECT a FROM records");
    assert!(error.contains("damaged record") && error.contains("over 64 MB"), "{error}");
}

/// A space before a value sends it the slow way.
#[test]
fn plain_values_are_read_as_any_others() {
    let numbers = "0|-0|007|127|-128|128|2147483648|9223372036854775807|-9223372036854775808|\
        9223372036854775808|1.0|1.25|-1.255|999.99|1000.5|0.1234567890123456789|123456789012345.6";
    let times = "2024-02-29|2023-02-29|0000-01-01|1500-03-01 00:00:00|2024-03-10 02:30:00|\
        2024-11-03T01:30:00.1234567|2024-01-01 23:59:60|2024-01-01 10:00:00Z|9999-12-31 23:00:00-03|\
        2024-01-01 10:00:00.5+05:30";
    let mut db = Db::new();
    let file = db.path("a.csv");
    let values = numbers.split('|').chain(times.split('|')).chain(["True", "false"]);
    fs::write(&file, String::from_iter(values.map(|it| format!(" {it},{it}\n")))).unwrap();
    db.answer("SET TIME ZONE 'America/New_York'");
    let types =
        "TINYINT INT BIGINT DOUBLE DECIMAL(5,2) DECIMAL(38,3) BOOLEAN DATE TIMESTAMP TIMESTAMP_NTZ";
    for name in types.split(' ') {
        let rows = db.answer(&format!(
            "SELECT a, b FROM read_files('{}', schema => 'a {name}, b {name}', header => false, \
             decimal => '.', sep => ',', mode => 'PERMISSIVE')",
            file.display()
        ));
        assert!(rows.rows.iter().all(|row| row[0] == row[1]), "{name}: {:?}", rows.lines());
        assert!(rows.rows.iter().any(|row| row[0] != "NULL"), "{name}");
    }
}
