/// The text of a file that a person saved: UTF-8 or the UTF-16 of Windows tools, with or without a
/// byte order mark. The error is the number of the first bad line.
pub fn decode_unicode(bytes: &[u8]) -> Result<String, usize> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (pairs, _) = bytes.as_chunks();
        String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>())
            .map_err(|_| 1_usize)
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => utf16(u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => utf16(u16::from_be_bytes)?,
        _ => std::str::from_utf8(bytes).map(str::to_owned).map_err(|invalid| {
            1 + bytes[..invalid.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count()
        })?,
    };
    let content = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    Ok(if content.len() == text.len() { text } else { content.to_owned() })
}

/// The same, with one kind of line ending.
pub fn decode_text(bytes: &[u8]) -> Result<String, usize> {
    let text = decode_unicode(bytes)?;
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}
