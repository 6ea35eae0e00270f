//! Azure Blob Storage and Data Lake Storage, through the blob endpoint of either.

use std::path::PathBuf;

use object_store::azure::{AzureConfigKey as Key, MicrosoftAzureBuilder};

use super::{
    checked_endpoint, client_options, client_settings, in_home, one_line, retries, unusable,
    variable,
};
use crate::address::Service;
use crate::remote::failure::{Failure, Outcome};
use crate::remote::objects::Objects;

const CONNECTION_STRING: &str = "AZURE_STORAGE_CONNECTION_STRING";
/// A table's log can name any host, and a token must go to none but these.
const DOMAINS: [&str; 4] =
    ["core.windows.net", "core.chinacloudapi.cn", "core.usgovcloudapi.net", "fabric.microsoft.com"];

/// The authority is `container@account.dfs.core.windows.net`.
pub(in crate::remote) fn connect(authority: &str) -> Outcome<Objects> {
    let (container, host) = authority.split_once('@').unwrap_or_default();
    let (account, domain) = host.split_once('.').unwrap_or((host, ""));
    let settings = settings()?;
    let get = |wanted| settings.iter().rfind(|(key, _)| *key == wanted).map(|(_, value)| value);
    // The endpoint of one account would serve its own files under the name of another.
    if let Some(other) = get(Key::AccountName).filter(|other| *other != account)
        && [Key::AccessKey, Key::SasKey, Key::Endpoint].into_iter().any(|key| get(key).is_some())
    {
        let cause = format!("the AZURE_STORAGE_ variables are for the account `{other}`");
        return Err(Failure::new(cause, format!("Set those of `{account}`")));
    }
    let endpoint = match get(Key::Endpoint) {
        Some(given) => checked_endpoint(given, "AZURE_STORAGE_ENDPOINT or BlobEndpoint")?,
        None if get(Key::UseEmulator).is_some_and(|on| on.eq_ignore_ascii_case("true")) => {
            let given = variable("AZURITE_BLOB_STORAGE_URL");
            let emulator = given.as_deref().unwrap_or("http://127.0.0.1:10000");
            checked_endpoint(emulator, "AZURITE_BLOB_STORAGE_URL")?
        }
        None => public_endpoint(account, domain)?,
    };
    let mut builder = MicrosoftAzureBuilder::new().with_client_options(client_options(&endpoint));
    builder = builder.with_use_azure_cli(is_logged_in());
    for (key, value) in settings {
        builder = builder.with_config(key, value);
    }
    let builder = builder.with_account(account).with_container_name(container);
    let client = builder.with_endpoint(endpoint.clone()).with_retry(retries()).build();
    let client = client.map_err(|_| unusable("the AZURE_ variables"))?;
    Ok(Objects::new(client, Service::Azure, &endpoint))
}

fn public_endpoint(account: &str, domain: &str) -> Outcome<String> {
    match domain.split_once('.') {
        Some(("dfs" | "blob", domain)) if DOMAINS.contains(&domain) => {
            Ok(format!("https://{account}.blob.{domain}"))
        }
        _ => Err(Failure::new(
            "its host is not one of Azure's",
            "Write account.dfs.core.windows.net, or set AZURE_STORAGE_ENDPOINT",
        )),
    }
}

/// Whether `az login` has been run. It is used only if no variable has a credential.
fn is_logged_in() -> bool {
    let folder = variable("AZURE_CONFIG_DIR").map(PathBuf::from).or_else(|| in_home(".azure"));
    folder.is_some_and(|folder| folder.join("azureProfile.json").exists())
}

/// A later one overrides an earlier one.
fn settings() -> Outcome<Vec<(Key, String)>> {
    let mut settings = client_settings("AZURE_")?;
    let aliases = [
        ("AZURE_STORAGE_ACCOUNT", Key::AccountName),
        ("AZURE_STORAGE_KEY", Key::AccessKey),
        ("AZURE_STORAGE_SERVICE_ENDPOINT", Key::Endpoint),
        ("IDENTITY_ENDPOINT", Key::MsiEndpoint),
    ];
    settings.extend(aliases.into_iter().filter_map(|(name, key)| Some((key, variable(name)?))));
    let connection = one_line(CONNECTION_STRING, variable(CONNECTION_STRING).unwrap_or_default())?;
    for pair in connection.split(';').filter(|pair| !pair.trim().is_empty()) {
        let (name, value) = pair.split_once('=').ok_or_else(|| unusable(CONNECTION_STRING))?;
        let key = match name.trim().to_ascii_lowercase().as_str() {
            "accountname" => Key::AccountName,
            "accountkey" => Key::AccessKey,
            "sharedaccesssignature" => Key::SasKey,
            "blobendpoint" => Key::Endpoint,
            "usedevelopmentstorage" => Key::UseEmulator,
            "defaultendpointsprotocol" | "endpointsuffix" => continue,
            other if other.ends_with("endpoint") => continue,
            _ => return Err(unusable(CONNECTION_STRING)),
        };
        settings.push((key, value.trim().to_owned()));
    }
    Ok(settings)
}
