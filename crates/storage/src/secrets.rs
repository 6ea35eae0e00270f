//! Keeps the passwords and signatures of URLs out of messages.

/// Where a query that holds a signature starts. Any other `?` is a wildcard.
pub(crate) fn signature_start(url: &str) -> Option<usize> {
    let start = url.find('?')?;
    let is_secret = |name: &str| {
        let name = name.to_ascii_lowercase();
        name == "sig" || ["signature", "token", "credential"].iter().any(|end| name.ends_with(end))
    };
    let mut pairs = url[start + 1..].split('&').filter_map(|pair| pair.split_once('='));
    pairs.any(|(name, _)| is_secret(name)).then_some(start)
}

/// The text with a `*` for each character of a URL's password or signed query.
pub fn without_secrets(text: &str) -> String {
    let (mut shown, mut rest) = (String::new(), text);
    while let Some(scheme_end) = rest.find("://") {
        let (before, after) = rest.split_at(scheme_end + 3);
        let end = after.find(|c: char| c.is_whitespace() || "`'\"".contains(c));
        let (url, after) = after.split_at(end.unwrap_or(after.len()));
        let query = signature_start(url).map_or(url.len(), |start| start + 1);
        // A secret key may have a slash in it, so the password runs to the last `@`.
        let colon = url.find([':', '/']).filter(|&at| url[at..].starts_with(':'));
        let is_port = |colon: &usize| {
            url[colon + 1..].split('/').next().is_some_and(|port| port.parse::<u16>().is_ok())
        };
        let password = colon.filter(|colon| !is_port(colon)).zip(url[..query].rfind('@'));
        let is_hidden = |at| at >= query || password.is_some_and(|(from, to)| from < at && at < to);
        shown.push_str(before);
        shown.extend(url.char_indices().map(|(at, c)| if is_hidden(at) { '*' } else { c }));
        rest = after;
    }
    shown + rest
}
