//! Passwords, keys and signed URLs are not shown, and what merely looks like one is.

use limno_testing::Db;

const SECRET: &str = "hunter2";

const PROPERTIES: &str = r#"(
    'password' = 'hunter2', 'fs.s3a.secret.key' = 'hunter2', 'fs.s3a.access.key' = 'hunter2',
    'fs.azure.account.key.a.dfs.core.windows.net' = 'hunter2', 'apiKey' = 'hunter2', token = 'hunter2',
    'feed' = 'https://a.blob.core.windows.net/c?sv=1&sig=hunter2', 'sas.value' = 'sv=1&sig=hunter2',
    'url' = 'jdbc:postgresql://db/x?user=u&password=hunter2', 'db' = 'postgres://u:hunter2@db/x',
    'azure' = 'AccountName=a;AccountKey=hunter2==;x=y', 'config' = '{"client_secret": "hunter2"}',
    'jaas' = 'Login required username="u" password="hunter2";', 'header' = 'Authorization: Bearer hunter2',
    'dsn' = 'u:hunter2@tcp(db)/x', 'basic.auth.user.info' = 'u:hunter2',
    'primary_key' = 'shown', 'my.key' = 'shown', 'tokenizer' = 'shown', 'credentials.provider' = 'shown')"#;

#[test]
fn no_description_of_a_table_shows_its_secrets() {
    let mut db = Db::new();
    db.answer(&format!(
        "CREATE TABLE d (n INT COMMENT 'from ftp://u:hunter2@h') COMMENT 'see https://h/x?token=hunter2' TBLPROPERTIES {PROPERTIES};
         CREATE TABLE later (n INT); ALTER TABLE later SET TBLPROPERTIES {PROPERTIES};
         CREATE TABLE h (n INT) STORED AS PARQUET TBLPROPERTIES {PROPERTIES};
         CREATE TABLE s (n INT) ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
         WITH SERDEPROPERTIES {PROPERTIES} STORED AS TEXTFILE;
         CREATE VIEW v TBLPROPERTIES {PROPERTIES} AS SELECT 'https://h/x?X-Amz-Signature=hunter2' AS link;
         CREATE DATABASE b WITH DBPROPERTIES {PROPERTIES}"
    ));
    let of_tables = ["SHOW TBLPROPERTIES", "SHOW CREATE TABLE", "DESCRIBE DETAIL"]
        .into_iter()
        .flat_map(|verb| ["d", "h"].map(|table| format!("{verb} {table}")));
    let others = [
        "SHOW TBLPROPERTIES v",
        "SHOW CREATE TABLE v",
        "SHOW CREATE TABLE s",
        "DESCRIBE DATABASE b",
        "DESCRIBE HISTORY d",
        "SELECT * FROM history(later)",
    ];
    for statement in of_tables.chain(others.map(str::to_owned)) {
        let shown = db.answer(&statement).lines().concat();
        assert!(
            !shown.contains(SECRET) && shown.matches("shown").count() == 4,
            "{statement}: {shown}"
        );
    }
    db.check("SHOW TBLPROPERTIES d ('password')", &["password|*********(redacted)"]);
    db.check("SHOW TBLPROPERTIES d ('db')", &["db|postgres://u:*******@db/x"]);
    db.answer("SET spark.databricks.delta.commitInfo.userMetadata = s3://k:hunter2@b");
    for statement in ["SET", "DESCRIBE d", "EXPLAIN TABLE v"] {
        let shown = db.answer(statement).lines().concat();
        assert!(!shown.contains(SECRET) && shown.contains("*******"), "{statement}: {shown}");
    }
    // The table keeps them for the programs that need them.
    let table = limno_testing::Folder(db.path("warehouse/d"));
    assert_eq!(table.actions(0, "metaData")[0]["configuration"]["password"], SECRET);
}

#[test]
fn no_plan_shows_a_password_or_an_encryption_key() {
    let mut db = Db::new();
    db.answer(
        "CREATE TABLE k AS SELECT 'a' AS password, binary('b') AS data;
         CREATE VIEW kept AS SELECT aes_decrypt(data, 'hunter2 is a key') d FROM k WHERE password = 'hunter2';
         CREATE TEMPORARY VIEW brief AS SELECT * FROM k WHERE password = 'hunter2';
         DECLARE word = 'hunter2 is a key'",
    );
    for query in [
        "TABLE kept",
        "TABLE brief",
        "SELECT * FROM k WHERE password = 'hunter2'",
        "SELECT * FROM k WHERE password NOT IN ('1hunter2', '2hunter2')",
        "SELECT * FROM k WHERE password <> 'hunter2'",
        "SELECT max(aes_encrypt(data, word)) FROM k GROUP BY try_aes_decrypt(data, word)",
        "DELETE FROM k WHERE try_aes_decrypt(data, unbase64('aHVudGVyMiBpcyBhIGtleQ==')) IS NULL",
    ] {
        let plan = db.explain(query);
        // As text, in hexadecimal and as a list of bytes.
        for spelling in [SECRET, "68756e74", "104,117,110"] {
            assert!(!plan.to_lowercase().contains(spelling), "{plan}");
        }
        assert!(plan.contains("***"), "{plan}");
    }
}

#[test]
fn no_error_quotes_a_secret() {
    let mut db = Db::new();
    for statement in [
        "SET fs.s3a.secret.key = hunter2",
        "SET spark.hadoop.fs.s3a.encryption.key=a/b+hunter2",
        "-- first\nSET spark.stripe.key = 'hunter2'",
        "SELECT 1; SET fs.s3a.secret.key hunter2",
        "SET fs.s3a.secret.key:hunter2==",
        "CREATE TABLE t (n INT) TBLPROPERTIES ('password' = 'hunter2') nonsense",
        "CREATE TABLE t (n INT) TBLPROPERTIES ('password' =\n 'it\\'s hunter2' nonsense)",
        "CREATE TABLE t (n INT) TBLPROPERTIES (a = 'b' password 'hunter2')",
        "CREATE TABLE t (n INT) TBLPROPERTIES ('password' = 'hunter2",
        "CREATE TABLE t USING jdbc OPTIONS (user 'u', password \"hunter2\")",
        "CREATE TABLE t USING jdbc OPTIONS (url 'jdbc:sqlserver://h;user=u;Pwd=hunter2')",
        "CREATE TABLE t USING jdbc OPTIONS (url 'Server=h;Password=my hunter2;x=1')",
        "CREATE TABLE t USING jdbc OPTIONS (url 'Driver={d};PWD={a;hunter2};x=1')",
        "CREATE TABLE t USING jdbc OPTIONS (url 'jdbc:oracle:thin:u/hunter2@h')",
        "CREATE USER u IDENTIFIED BY 'hunter2'",
        "SELECT AES_ENCRYPT(concat('a,', nonsense), binary('hunter2'))",
        "SELECT int('https://h/x?a=1&key=hunter2')",
        "SELECT * FROM read_files('x.csv', awsSecretKey => 'hunter2')",
        "SELECT * FROM csv.`https://h/x.csv?sig=hunter2`",
        "SELECT * FROM csv.`https://hunter2@h/x.csv`",
        "SELECT nonsense FROM range(1) WHERE password = 'hunter2'",
    ] {
        let error = db.error(statement);
        assert!(!error.contains(SECRET), "{error}");
    }
    for key in ["stripe.key", "stripekey", "stripe.key.live"] {
        db.check(
            &format!("SET {key} = hunter2; SET {key}"),
            &[&format!("{key}|*********(redacted)")],
        );
    }
    assert_eq!(
        db.answer("SELECT aes_encrypt('a', '16 hunter2 bytes')").names,
        ["aes_encrypt(a, ***)"]
    );
    let error = db.error("SELECT 'password=hunter2', nonsense");
    assert!(
        error.ends_with("SELECT 'password=*******', nonsense\n                               ^"),
        "{error}"
    );
}

#[test]
fn sql_about_columns_with_such_names_is_shown_as_written() {
    let mut db = Db::new();
    let query = "SELECT split(a.token, 'token=')[0] AS t FROM k a JOIN k b ON a.token = b.token \
                 WHERE a.token = 'BTC' AND a.account_key='A1' AND a.password IS NOT NULL";
    db.answer(&format!(
        "CREATE TABLE k (token STRING, account_key STRING, password STRING); CREATE VIEW v AS {query};
         ALTER TABLE k ADD CONSTRAINT has_password CHECK (password != '')"
    ));
    assert!(db.answer("SHOW CREATE TABLE v").lines()[0].ends_with(query));
    db.check(
        "SHOW TBLPROPERTIES k ('delta.constraints.has_password')",
        &["delta.constraints.has_password|password != ''"],
    );
}

#[test]
fn hiding_keeps_the_shape_of_any_text() {
    let pieces = [
        "password", "SET ", "token", "=", " ", "'", "\\", "\"", "é", "://", ":", "@", "?sig=", ";",
        "r", "\n",
    ];
    for number in 0..pieces.len().pow(4) {
        let chosen = (0..4).map(|place| pieces[number / pieces.len().pow(place) % pieces.len()]);
        let text = format!("password{}", String::from_iter(chosen));
        let shown = limno_types::without_secrets(&text);
        assert_eq!(shown.chars().count(), text.chars().count(), "{text}");
        assert!(
            shown.chars().zip(text.chars()).all(|(a, b)| a == b || a == '*' && b != '\n'),
            "{text}"
        );
    }
}
