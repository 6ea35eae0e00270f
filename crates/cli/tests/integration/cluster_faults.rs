//! A cluster that loses an executor or its scheduler, or is not there at all.

use std::fs;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use limno::Error;

use crate::support::{Answer, Cluster, Db, Folder, Service, command, limno, send, wait_until};

/// There are enough files for a write to have four tasks.
const ROWS: &str = "SELECT id, id % 256 p FROM range(2560)";
const TOTALS: &str = "2560|2560|3275520";

fn source(db: &Db) -> Folder {
    let source = Folder(db.path("source"));
    Db::new().answer(&format!("CREATE TABLE {} PARTITIONED BY (p) AS {ROWS}", source.name()));
    source
}

fn is_busy(executor: &Service) -> bool {
    executor.events("started").len()
        > executor.events("finished").len() + executor.events("stopped").len()
}

/// Has one task hang on a file of `source` until the others are done, and then does some `harm`.
fn run_and_harm(
    cluster: &mut Cluster,
    (mut db, source): (Db, &Folder),
    statement: &str,
    harm: impl FnOnce(&mut Cluster),
) -> Result<Answer, Error> {
    let last = source.actions(0, "add").pop().unwrap();
    let (file, aside) = (source.0.join(last["path"].as_str().unwrap()), source.0.join("aside"));
    fs::rename(&file, &aside).unwrap();
    assert!(Command::new("mkfifo").arg(&file).status().unwrap().success());
    std::thread::scope(|scope| {
        let running = scope.spawn(|| db.run(statement));
        let mut stuck_since = Instant::now();
        wait_until("one task hangs", || {
            let busy = cluster.executors.iter().filter(|executor| is_busy(executor)).count();
            if busy != 1 || cluster.totals("data_files_read").iter().sum::<u64>() < 128 {
                stuck_since = Instant::now();
            }
            stuck_since.elapsed() > Duration::from_secs(1) || running.is_finished()
        });
        fs::rename(&aside, &file).unwrap();
        assert!(!running.is_finished(), "{:?}", running.join());
        harm(cluster);
        running.join().unwrap()
    })
}

fn kill_the_busy_executor(cluster: &mut Cluster) {
    cluster.executors.iter_mut().find(|executor| is_busy(executor)).unwrap().kill();
}

fn impatient_cluster() -> Cluster {
    Cluster::with(2, &["--executor-timeout", "5"])
}

#[test]
fn a_query_outlives_an_executor() {
    let (mut cluster, tables) = (impatient_cluster(), Db::new());
    let (db, source) = (cluster.db(), source(&tables));
    let query = format!("SELECT count(id + 1), count(DISTINCT id), sum(id) FROM {}", source.name());
    let answer = run_and_harm(&mut cluster, (db, &source), &query, kill_the_busy_executor);
    assert_eq!(answer.unwrap().lines(), [TOTALS]);
}

#[test]
fn a_query_outlives_an_executor_that_freezes_with_shuffled_rows() {
    let (cluster, tables) = (impatient_cluster(), Db::new());
    let (mut db, source) = (cluster.db(), source(&tables).name());
    let query = format!(
        "SELECT count(*) FROM (SELECT DISTINCT concat(id, repeat('-', 900)) FROM {source})"
    );
    let running = std::thread::spawn(move || db.run(&query));
    let is_fetching =
        |executor: &Service| executor.events("started").iter().any(|task| task["stage"] == 2);
    wait_until("the second stage starts", || cluster.executors.iter().any(is_fetching));
    cluster.executors[usize::from(is_fetching(&cluster.executors[0]))].freeze();
    wait_until("the query ends", || running.is_finished());
    match running.join().unwrap() {
        Ok(answer) => assert_eq!(answer.lines(), ["2560"]),
        Err(error) => assert!(error.to_string().contains("cannot fetch results"), "{error}"),
    }
    cluster.db().check(&format!("SELECT sum(id) FROM {source}"), &["3275520"]);
}

fn start_endless_job(cluster: &Cluster, t: &str) -> Child {
    let endless = format!("SELECT max(a.id * b.id + c.id * d.id) FROM {t} a, {t} b, {t} c, {t} d");
    command(&["--cluster", &cluster.url, "-c", &endless]).spawn().unwrap()
}

fn check_the_cluster_frees_up(cluster: &Cluster, t: &str) {
    let (mut db, query) = (cluster.db(), format!("SELECT sum(id) FROM {t}"));
    let next = std::thread::spawn(move || db.check(&query, &["3275520"]));
    wait_until("the next query ends", || next.is_finished());
    next.join().unwrap();
    wait_until("the executors are idle", || !cluster.executors.iter().any(is_busy));
}

#[test]
fn a_signal_to_the_client_stops_its_job() {
    let (cluster, tables) = (Cluster::with(1, &[]), Db::new());
    let (t, executor) = (source(&tables).name(), &cluster.executors[0]);
    for (signal, status) in [("-INT", Some(130)), ("-TERM", Some(143)), ("-KILL", None)] {
        let earlier = executor.events("started").len();
        let mut client = start_endless_job(&cluster, &t);
        wait_until("the job starts", || executor.events("started").len() > earlier);
        send(signal, &client);
        assert_eq!(client.wait().unwrap().code(), status);
        check_the_cluster_frees_up(&cluster, &t);
    }
}

#[test]
fn a_job_stops_though_its_client_left_before_a_service_heard_of_it() {
    let (cluster, tables) = (Cluster::with(1, &[]), Db::new());
    let t = source(&tables).name();
    for slow in [&cluster.scheduler, &cluster.executors[0]] {
        slow.freeze();
        let mut client = start_endless_job(&cluster, &t);
        std::thread::sleep(Duration::from_secs(3));
        send("-TERM", &client);
        client.wait().unwrap();
        slow.thaw();
        check_the_cluster_frees_up(&cluster, &t);
    }
}

#[test]
fn a_broken_connection_stops_the_job_with_an_error() {
    let (mut cluster, tables) = (Cluster::with(1, &[]), Db::new());
    let (t, relay) = (source(&tables).name(), TcpListener::bind("127.0.0.1:0").unwrap());
    let direct = std::mem::replace(&mut cluster.url, relay.local_addr().unwrap().to_string());
    let (scheduler, (connections, opened)) = (direct.replace("df://", ""), mpsc::channel());
    std::thread::spawn(move || {
        for client in relay.incoming().map(Result::unwrap) {
            let server = TcpStream::connect(&scheduler).unwrap();
            for ends in [[&client, &server], [&server, &client]] {
                let [mut from, mut to] = ends.map(|end| end.try_clone().unwrap());
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
            _ = connections.send([client, server]);
        }
    });
    let client = start_endless_job(&cluster, &t);
    wait_until("the job starts", || is_busy(&cluster.executors[0]));
    opened.recv().unwrap().iter().for_each(|end| end.shutdown(Shutdown::Both).unwrap());
    cluster.url = direct;
    check_the_cluster_frees_up(&cluster, &t);
    let error = String::from_utf8(client.wait_with_output().unwrap().stderr).unwrap();
    // The second, if it broke in the middle of a call.
    assert!(error.contains("broke, so it cancelled") || error.contains("cannot reach"), "{error}");
}

#[test]
fn a_write_outlives_an_executor_and_adds_each_row_once() {
    let (mut cluster, mut tables) = (impatient_cluster(), Db::new());
    let (db, source, target) = (cluster.db(), source(&tables), Folder(tables.path("target")));
    let (s, t) = (source.name(), target.name());
    tables.answer(&format!("CREATE TABLE {t} (id BIGINT, p BIGINT)"));
    let insert = format!("INSERT INTO {t} TABLE {s}");
    run_and_harm(&mut cluster, (db, &source), &insert, kill_the_busy_executor).unwrap();
    tables.check(&format!("SELECT count(*), count(DISTINCT id), sum(id) FROM {t}"), &[TOTALS]);
    tables.check(&format!("SELECT max(version) FROM history({t})"), &["1"]);
    // What the dead executor wrote is in no commit, and VACUUM finds it.
    target.age(8);
    tables.answer(&format!("VACUUM {t}"));
    let files = target.files().into_iter().filter(|file| !file.starts_with("_delta_log"));
    assert_eq!(files.count(), target.actions(1, "add").len());
}

#[test]
fn a_write_that_loses_its_scheduler_commits_nothing() {
    let (mut cluster, mut tables) = (Cluster::new(), Db::new());
    let (db, source, t) = (cluster.db(), source(&tables), Folder(tables.path("target")).name());
    tables.answer(&format!("CREATE TABLE {t} AS SELECT 7L id, 7L p"));
    let overwrite = format!("INSERT OVERWRITE {t} TABLE {}", source.name());
    let outcome =
        run_and_harm(&mut cluster, (db, &source), &overwrite, |cluster| cluster.scheduler.kill());
    assert!(outcome.unwrap_err().to_string().starts_with("cannot reach a scheduler at 127.0.0.1:"));
    tables.check(&format!("TABLE {t}"), &["7|7"]);
}

#[test]
fn a_table_that_is_never_made_leaves_no_file() {
    let (mut cluster, tables) = (Cluster::new(), Db::new());
    let (db, source, target) = (cluster.db(), source(&tables), Folder(tables.path("target")));
    let create = format!("CREATE TABLE {} AS TABLE {}", target.name(), source.name());
    let outcome = run_and_harm(&mut cluster, (db, &source), &create, |cluster| {
        assert!(!target.files().is_empty());
        fs::write(target.0.join("part-of-a-rival.parquet"), "").unwrap();
        cluster.scheduler.kill();
    });
    outcome.unwrap_err();
    assert_eq!(target.files(), ["part-of-a-rival.parquet"]);
}

#[test]
fn a_statements_error_on_an_executor_is_the_one_it_would_give_locally() {
    let (cluster, mut here) = (Cluster::new(), Db::new());
    let (mut there, t) = (cluster.db(), Folder(here.path("t")).name());
    here.answer(&format!(
        "CREATE TABLE {t} (n INT NOT NULL); INSERT INTO {t} VALUES (0);
         ALTER TABLE {t} ADD CONSTRAINT small CHECK (n < 5)"
    ));
    let statements = [
        format!("SELECT 1 / n FROM {t}"),
        format!("INSERT INTO {t} SELECT nullif(n, 0) FROM {t}"),
        format!("UPDATE {t} SET n = n + 5"),
        format!("SELECT int('<limno _3g>' || n) FROM {t}"),
    ];
    for statement in statements {
        assert_eq!(there.error(&statement).lines().next(), here.error(&statement).lines().next());
    }
    here.check(&format!("TABLE {t}"), &["0"]);
}

#[test]
fn a_cluster_that_cannot_work_gives_an_error() {
    let mut db = Db::new();
    let table = Folder(db.path("t")).name();
    db.answer(&format!("CREATE TABLE {table} AS SELECT 1 n"));
    let (silent, idle) = (TcpListener::bind("127.0.0.1:0").unwrap(), Cluster::with(0, &[]));
    let mut ended = Cluster::with(0, &[]);
    ended.scheduler.kill();
    let cases = [
        (silent.local_addr().unwrap().to_string(), 1, "no answer in 10 seconds"),
        (ended.url.clone(), 1, "Start one with `limno-cluster scheduler`"),
        (idle.url.clone(), 1, "has no executors"),
        ("https://127.0.0.1/path".to_owned(), 2, "df://HOST:PORT"),
    ];
    let query = format!("TABLE {table}");
    std::thread::scope(|scope| {
        for (url, status, message) in &cases {
            scope.spawn(|| limno(&["--cluster", url, "-c", &query]).fails(*status, &[message]));
        }
    });
}
