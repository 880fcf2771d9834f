//! Makes an image into a PNG or a JPEG that is within every provider's limits.

use std::io::Cursor;

use hive_core::Media;
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{
    DynamicImage, ExtendedColorType, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits,
    RgbImage,
};

use super::Checked;

/// Anthropic's limit for a request with many images, and the lowest of any provider.
const MAX_SIDE: u32 = 2000;
/// In base64 this is under Groq's 4 MB, which is the lowest.
const MAX_BYTES: usize = 2_900_000;
const MAX_PIXELS: u64 = 128_000_000;
const MAX_DECODED_BYTES: u64 = 400 * 1024 * 1024;
/// Claude spends a token on each square of this side. Others spend about as many, or fewer.
const PATCH: u32 = 28;

/// An image that shrinks by more than this has no legible text left.
const MAX_LEGIBLE_SHRINK: u32 = 3;

const FORMATS: &str = "PNG, JPEG, GIF, WebP or BMP";

pub(super) fn check(media: Media) -> Result<Checked, String> {
    let format = image::guess_format(media.bytes()).ok().filter(ImageFormat::reading_enabled);
    let format = format.ok_or(format!(
        "it is not a valid PDF, nor an image in {FORMATS} format; convert any other first"
    ))?;
    let Decoded { image, orientation, is_unusual } = decode(media.bytes(), format)?;
    let (width, height) = (image.width(), image.height());
    let is_small = width.max(height) <= MAX_SIDE;
    let is_portable = matches!(format, ImageFormat::Png | ImageFormat::Jpeg)
        && orientation == Orientation::NoTransforms
        && !is_unusual;
    if is_small && is_portable && media.bytes().len() <= MAX_BYTES {
        return Ok(described(media, format, &image, ""));
    }

    let mut image = if is_small { image } else { image.thumbnail(MAX_SIDE, MAX_SIDE) };
    image.apply_orientation(orientation);
    if is_unusual {
        image = image.into_rgba8().into();
    }
    let (bytes, format) = encode(&image, format).map_err(|fault| corrupt(&fault))?;
    let mut scaled =
        if is_small { String::new() } else { format!(", scaled down from {width}×{height}") };
    if width.max(height) > MAX_SIDE * MAX_LEGIBLE_SHRINK {
        scaled.push_str("; to read its details, cut it into parts with a script");
    }
    Ok(described(Media::new(media.name(), bytes), format, &image, &scaled))
}

fn described(media: Media, format: ImageFormat, image: &DynamicImage, more: &str) -> Checked {
    let (width, height) = (image.width(), image.height());
    Checked {
        media: media.checked(format.to_mime_type(), width.div_ceil(PATCH) * height.div_ceil(PATCH)),
        description: format!("an image of {width}×{height} pixels{more}"),
    }
}

struct Decoded {
    image: DynamicImage,
    orientation: Orientation,
    /// Whether its colours are CMYK or have 16 bits, which not every provider reads.
    is_unusual: bool,
}

/// Even an image that could be sent as it is gets decoded, since a corrupt one would fail every later request.
fn decode(bytes: &[u8], format: ImageFormat) -> Result<Decoded, String> {
    // The decoder fills the rest of a JPEG that breaks off with grey. A whole one has its end marker.
    let has_end = || bytes[bytes.len() / 2..].windows(2).any(|pair| pair == b"\xff\xd9");
    if format == ImageFormat::Jpeg && !has_end() {
        return Err("the image is corrupt: it is cut off".into());
    }
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(|fault| corrupt(&fault))?;
    let (width, height) = decoder.dimensions();
    let pixels = u64::from(width) * u64::from(height);
    if pixels == 0 {
        return Err("the image is corrupt: it has no pixels".into());
    }
    if pixels > MAX_PIXELS || decoder.total_bytes() > MAX_DECODED_BYTES {
        return Err(format!("the image is too large, at {width}×{height} pixels"));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let is_unusual = decoder.original_color_type() == ExtendedColorType::Cmyk8
        || decoder.color_type().bytes_per_pixel() > decoder.color_type().channel_count();
    let image = DynamicImage::from_decoder(decoder).map_err(|fault| corrupt(&fault))?;
    Ok(Decoded { image, orientation, is_unusual })
}

fn corrupt(fault: &ImageError) -> String {
    match fault {
        ImageError::Limits(_) => "the image is too large to decode".into(),
        _ => format!("the image is corrupt: {}", fault.to_string().trim().trim_end_matches('.')),
    }
}

/// A PNG keeps a screenshot's text sharp, so a JPEG is made only of a photograph or to save bytes.
fn encode(image: &DynamicImage, source: ImageFormat) -> Result<(Vec<u8>, ImageFormat), ImageError> {
    let mut bytes = Vec::new();
    if source != ImageFormat::Jpeg {
        image.write_to(Cursor::new(&mut bytes), ImageFormat::Png)?;
        if bytes.len() <= MAX_BYTES {
            return Ok((bytes, ImageFormat::Png));
        }
    }
    let opaque = DynamicImage::from(on_white(image));
    for quality in [85, 60, 30] {
        bytes.clear();
        opaque.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality))?;
        if bytes.len() <= MAX_BYTES {
            break;
        }
    }
    Ok((bytes, ImageFormat::Jpeg))
}

/// A JPEG has no transparency, and what is under it is usually black, as the text on it is.
fn on_white(image: &DynamicImage) -> RgbImage {
    if !image.color().has_alpha() {
        return image.to_rgb8();
    }
    let white = image::Rgba([u8::MAX; 4]);
    let mut page = image::RgbaImage::from_pixel(image.width(), image.height(), white);
    image::imageops::overlay(&mut page, &image.to_rgba8(), 0, 0);
    DynamicImage::from(page).into_rgb8()
}
