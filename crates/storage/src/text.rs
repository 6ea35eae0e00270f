//! Decodes the bytes of a text file, in the encodings that people save files in.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use futures::TryStreamExt;

use crate::ByteStream;

/// The detector is slow, so it sees only this much past the first byte that is not UTF-8.
const SAMPLE_BYTES: usize = 1 << 20;

pub struct Text {
    pub content: String,
    /// The name of the encoding, if that was a guess.
    pub guess: Option<&'static str>,
}

/// Decodes a file a part at a time.
pub struct TextDecoder {
    decoder: Decoder,
    part: String,
    has_started: bool,
    /// How many end-of-file marks are held back, until it is known whether text follows them.
    end_marks: usize,
}

impl Text {
    /// A byte order mark goes before `given`. The error names the encoding that the bytes break.
    pub fn decode(bytes: &[u8], given: Option<&'static Encoding>) -> Result<Self, &'static str> {
        let guess = given.is_none().then(|| guess(bytes)).flatten();
        let content = TextDecoder::new(given.or(guess)).decode(bytes, true)?.to_owned();
        Ok(Self { content, guess: guess.map(Encoding::name) })
    }

    /// The content, with one kind of line ending.
    pub fn with_line_feeds(self) -> String {
        match self.content.contains('\r') {
            true => self.content.replace("\r\n", "\n").replace('\r', "\n"),
            false => self.content,
        }
    }
}

impl TextDecoder {
    /// A byte order mark goes before `given`, and the default is UTF-8.
    pub fn new(given: Option<&'static Encoding>) -> Self {
        let decoder = given.unwrap_or(UTF_8).new_decoder();
        Self { decoder, part: String::new(), has_started: false, end_marks: 0 }
    }

    /// For a file of which only ASCII has been decoded.
    pub fn switch_to(&mut self, encoding: &'static Encoding) {
        self.decoder = encoding.new_decoder_without_bom_handling();
    }

    /// The error names the encoding that the bytes break.
    pub fn decode(&mut self, bytes: &[u8], is_last: bool) -> Result<&str, &'static str> {
        let Self { decoder, part, has_started, end_marks } = self;
        part.clear();
        part.reserve(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
        let (outcome, _) = decoder.decode_to_string_without_replacement(bytes, part, is_last);
        if outcome != DecoderResult::InputEmpty {
            return Err(decoder.encoding().name());
        }
        // Some tools add a second byte order mark, or the end-of-file mark of DOS.
        let (whole, kept) = (part.len(), part.trim_end_matches('\u{1a}').len());
        part.truncate(kept);
        if kept > 0 && *end_marks > 0 {
            part.insert_str(0, &"\u{1a}".repeat(std::mem::take(end_marks)));
        }
        *end_marks += whole - kept;
        let text = if *has_started { part.as_str() } else { part.trim_start_matches('\u{feff}') };
        *has_started |= !text.is_empty();
        Ok(text)
    }
}

/// As [`Text::decode`] guesses, for a file of any size. Both streams are of the whole file.
pub async fn guess_encoding(
    mut checked: ByteStream,
    mut sampled: ByteStream,
) -> crate::Result<Option<&'static Encoding>> {
    let (mut utf8, mut length) = (TextDecoder::new(None), 0);
    loop {
        let bytes = checked.try_next().await?.unwrap_or_default();
        if length == 0 && Encoding::for_bom(&bytes).is_some() {
            return Ok(None);
        }
        length += bytes.len();
        match utf8.decode(&bytes, bytes.is_empty()) {
            Err(_) => break,
            Ok(_) if bytes.is_empty() => return Ok(None),
            Ok(_) => {}
        }
    }
    drop(checked);
    let (mut detector, mut fed) = (EncodingDetector::new(Iso2022JpDetection::Deny), 0);
    while fed < length + SAMPLE_BYTES {
        let bytes = sampled.try_next().await?.unwrap_or_default();
        detector.feed(&bytes, bytes.is_empty());
        if bytes.is_empty() {
            break;
        }
        fed += bytes.len();
    }
    Ok(Some(detector.guess(None, Utf8Detection::Deny)))
}

/// `None` for UTF-8, and for bytes that start with a byte order mark.
fn guess(bytes: &[u8]) -> Option<&'static Encoding> {
    let invalid = str::from_utf8(bytes).err().filter(|_| Encoding::for_bom(bytes).is_none())?;
    let end = bytes.len().min(invalid.valid_up_to() + SAMPLE_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    Some(detector.guess(None, Utf8Detection::Deny))
}

/// The text of a file of settings.
pub(crate) fn decode_text(bytes: &[u8]) -> Result<String, &'static str> {
    Text::decode(bytes, None).map(Text::with_line_feeds)
}
