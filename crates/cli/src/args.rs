//! The command's flags and subcommands, and their parsing. The doc comments on them are the text of
//! `--help`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand, ValueHint};
use limno_types::is_secret_setting;

use crate::inspect::ReportFormat;
use crate::output::Format;
use crate::spark_flags::take_start_settings;

const EXAMPLES: &str = "\
Examples:
  limno -c 'SELECT count(*) FROM delta.`/data/events`'
  limno -c 'SHOW LATEST PARTITION delta.`/data/events`' --format jsonl
  limno -d day=2024-06-01 -f report.sql -o report.csv
  limno --check --hivevar day=2024-06-01 -f load.sql
  limno inspect /data/events

With no SQL, limno is a shell on a terminal, and else runs the script on stdin.";

const INSPECT_EXAMPLES: &str = "\
Examples:
  limno inspect sales.orders
  limno inspect /data/events --format json
  limno inspect 'parquet.`/data/clicks`'";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  limno completions bash > ~/.local/share/bash-completion/completions/limno
  limno completions zsh > \"${fpath[1]}/_limno\"
  limno completions fish > ~/.config/fish/completions/limno.fish";

/// Spark SQL over Delta Lake and Hive tables, answered from metadata where exact.
#[derive(Debug, Parser)]
#[command(name = "limno", version, after_help = EXAMPLES, disable_help_subcommand = true)]
// Lines are broken by hand, so that the help fits 80 columns.
pub struct Args {
    #[command(subcommand)]
    pub tool: Option<Tool>,

    /// Run these statements
    #[arg(short = 'c', short_alias = 'e', value_name = "SQL", allow_hyphen_values = true)]
    command: Vec<String>,

    /// Run the statements in a file; - is stdin
    #[arg(short = 'f', value_name = "FILE")]
    file: Vec<PathBuf>,

    #[arg(
        help = "table (the default on a terminal), csv (otherwise),\ntsv, json, jsonl, markdown, parquet or xlsx"
    )]
    #[arg(long, value_name = "F", ignore_case = true, hide_possible_values = true)]
    pub format: Option<Format>,

    /// Leave out the column names
    #[arg(long)]
    pub no_header: bool,

    #[arg(
        help = "In CSV and TSV, even in a pipe, put ' before\nall text that starts with =, +, - or @"
    )]
    #[arg(long)]
    pub escape_formulas: bool,

    #[arg(
        help = "In a CSV or TSV file, put no ' before text\nthat a spreadsheet would run as a formula"
    )]
    #[arg(long, conflicts_with = "escape_formulas")]
    pub no_escape_formulas: bool,

    #[arg(
        help = "Write results to a file, in the format of its\nextension; it is replaced only on success"
    )]
    #[arg(short = 'o', value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Print only results, errors and --stats
    #[arg(short = 'q', global = true)]
    pub quiet: bool,

    /// Parse the scripts, and run nothing
    #[arg(long)]
    pub check: bool,

    /// Substitute VALUE for ${NAME}. Also --hivevar
    #[arg(short = 'd', long, alias = "hivevar", value_name = "NAME=VALUE", value_parser = pair)]
    pub define: Vec<(String, String)>,

    #[arg(help = "The same as the statement SET KEY=VALUE.\nAlso --conf and --hiveconf")]
    #[arg(aliases = ["conf", "hiveconf"])]
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair, global = true)]
    pub set: Vec<(String, String)>,

    /// The database to start in
    #[arg(long, value_name = "NAME", global = true)]
    pub database: Option<String>,

    #[arg(help = "The folder for the catalog and managed tables, made\non the first write")]
    #[arg(long, value_name = "DIR", default_value = "./limno-warehouse", global = true)]
    #[arg(value_hint = ValueHint::DirPath)]
    pub warehouse: PathBuf,

    #[arg(
        help = "Take names from a Hive Metastore, such as\nthrift://host:9083, and not from the warehouse"
    )]
    #[arg(long, value_name = "URI", global = true)]
    pub metastore: Option<String>,

    #[arg(help = "Read and write data files on a cluster, such as\ndf://host:50050")]
    #[arg(long, value_name = "URL")]
    pub cluster: Option<String>,

    #[arg(
        help = "Memory to use, such as 512MB; the rest goes to disk\n[default: 75% of the machine's or container's]"
    )]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub memory_limit: Option<usize>,

    #[arg(help = "After each statement, print a JSON line on stderr\nwith what it read")]
    #[arg(long)]
    pub stats: bool,
}

#[derive(Debug, Subcommand)]
pub enum Tool {
    /// Show a table's size, partitions, history and health
    #[command(after_help = INSPECT_EXAMPLES)]
    Inspect {
        /// A name, format.`path`, or a Delta, Parquet or ORC folder
        #[arg(value_hint = ValueHint::DirPath)]
        table: String,

        /// table or json
        #[arg(hide_possible_values = true)]
        #[arg(long, value_name = "F", ignore_case = true, default_value = "table")]
        format: ReportFormat,
    },
    /// Print a script that completes limno's flags in your shell
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions { shell: clap_complete::Shell },
}

pub enum Script {
    Text(String),
    File(PathBuf),
}

/// The arguments, and the scripts of `-c` and `-f` in the order in which they were given.
pub fn parse(arguments: Vec<OsString>) -> Result<(Args, Vec<Script>), clap::Error> {
    let matches = Args::command().try_get_matches_from(&arguments);
    let matches = matches.map_err(|error| without_values(error, &arguments))?;
    let mut args = Args::from_arg_matches(&matches)?;
    let has_warehouse = matches.value_source("warehouse") == Some(ValueSource::CommandLine);
    take_start_settings(&mut args, has_warehouse)
        .map_err(|message| Args::command().error(ErrorKind::InvalidValue, message))?;
    if let Some(tool) = matches.subcommand_name() {
        refuse_unused_flags(&matches, tool)?;
    }
    let texts = positions(&matches, "command").zip(args.command.iter().cloned().map(Script::Text));
    let files = positions(&matches, "file").zip(args.file.iter().cloned().map(Script::File));
    let mut scripts: Vec<_> = texts.chain(files).collect();
    scripts.sort_by_key(|(position, _)| *position);
    Ok((args, scripts.into_iter().map(|(_, script)| script).collect()))
}

/// A mistyped `--set KEY=VALUE` would be quoted whole, or its value would as a stray word.
fn without_values(mut error: clap::Error, arguments: &[OsString]) -> clap::Error {
    let names_secret = arguments.iter().any(|word| is_secret_setting(&word.to_string_lossy()));
    let culprit = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    let quoted = match error.kind() {
        ErrorKind::ValueValidation if culprit.ends_with("=VALUE>") => ContextKind::InvalidValue,
        ErrorKind::InvalidSubcommand if names_secret => ContextKind::InvalidSubcommand,
        ErrorKind::UnknownArgument if names_secret && !culprit.starts_with('-') => {
            ContextKind::InvalidArg
        }
        _ => return error,
    };
    error.insert(quoted, ContextValue::String("***".to_owned()));
    error
}

pub fn completions(shell: clap_complete::Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "limno", &mut script);
    script
}

/// Flags that are only for running SQL would otherwise be ignored without a word.
fn refuse_unused_flags(matches: &ArgMatches, tool: &str) -> Result<(), clap::Error> {
    let mut command = Args::command();
    let unused = command.get_arguments().find(|flag| {
        !flag.is_global_set()
            && matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
    });
    let Some(flag) = unused else { return Ok(()) };
    let short = || format!("-{}", flag.get_short().unwrap_or_default());
    let name = flag.get_long().map_or_else(short, |long| format!("--{long}"));
    let message = format!("{name} cannot come before `{tool}`. See limno {tool} --help");
    Err(command.error(ErrorKind::ArgumentConflict, message))
}

fn positions<'a>(matches: &'a ArgMatches, name: &str) -> impl Iterator<Item = usize> + use<'a> {
    matches.indices_of(name).into_iter().flatten()
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    // In `secret.key:abc==`, the `=` belongs to the secret.
    let holds_secret =
        |name: &str| name.match_indices([':', ' ']).any(|(end, _)| is_secret_setting(&name[..end]));
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.trim().is_empty() && !holds_secret(name.trim()))
        .ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

/// As in Spark, a kilobyte is 1,024 bytes.
pub fn size(text: &str) -> Result<usize, &'static str> {
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = text[digits.len()..].to_ascii_uppercase();
    let prefix = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(&unit);
    let power = ["", "K", "M", "G", "T"].iter().position(|known| *known == prefix);
    let bytes = digits
        .trim()
        .parse::<f64>()
        .ok()
        .zip(power)
        .map(|(count, power)| count * 1024_f64.powi(power as i32));
    bytes
        .filter(|bytes| *bytes >= 1.0)
        .map(|bytes| bytes as usize)
        .ok_or("write a size such as 512MB or 2GB")
}
