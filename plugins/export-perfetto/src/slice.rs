//! The two packets of a slice. There are millions, so their fields are written straight to bytes,
//! with no message in between that would first have to be measured.

use std::fmt::Display;
use std::io::Write;

use crate::messages::{NEEDS_STATE, SEQUENCE};

// A field's key is its number, and then how its value is written.
const VARINT: u64 = 0;
const FIXED64: u64 = 1;
const SIZED: u64 = 2;

// Trace
pub const PACKET: u64 = 1 << 3 | SIZED;
// TracePacket
const TIMESTAMP: u64 = 8 << 3 | VARINT;
const TRUSTED_PACKET_SEQUENCE_ID: u64 = 10 << 3 | VARINT;
const TRACK_EVENT: u64 = 11 << 3 | SIZED;
const SEQUENCE_FLAGS: u64 = 13 << 3 | VARINT;
// TrackEvent
const CATEGORY_IIDS: u64 = 3 << 3 | VARINT;
const DEBUG_ANNOTATIONS: u64 = 4 << 3 | SIZED;
const TYPE: u64 = 9 << 3 | VARINT;
const NAME_IID: u64 = 10 << 3 | VARINT;
const TRACK_UUID: u64 = 11 << 3 | VARINT;
const NAME: u64 = 23 << 3 | SIZED;
const FLOW_IDS: u64 = 47 << 3 | FIXED64;
const TERMINATING_FLOW_IDS: u64 = 48 << 3 | FIXED64;
const TYPE_SLICE_BEGIN: u64 = 1;
const TYPE_SLICE_END: u64 = 2;
// DebugAnnotation
const ANNOTATION_NAME_IID: u64 = 1 << 3 | VARINT;
const INT_VALUE: u64 = 4 << 3 | VARINT;
const STRING_VALUE_IID: u64 = 17 << 3 | VARINT;

/// Encoded packets, of which the last may be a slice's beginning that is still being described.
#[derive(Default)]
pub struct Slices {
    pub bytes: Vec<u8>,
    /// Where the open packet and its event start.
    open: [usize; 2],
}

impl Slices {
    #[inline(always)]
    pub fn begin(&mut self, time: u64, track: u64, category_iid: u64) {
        self.open_event(time, track, TYPE_SLICE_BEGIN);
        self.number(CATEGORY_IIDS, category_iid);
    }

    #[inline]
    pub fn name_iid(&mut self, iid: u64) {
        self.number(NAME_IID, iid);
    }

    pub fn name(&mut self, name: impl Display) {
        self.number(NAME, 0);
        let start = self.bytes.len();
        // Writing to memory cannot fail.
        let _ = write!(self.bytes, "{name}");
        self.close(start);
    }

    #[inline(always)]
    pub fn integer_detail(&mut self, name_iid: u64, value: i64) {
        self.detail(name_iid, INT_VALUE, value.cast_unsigned());
    }

    #[inline(always)]
    pub fn text_detail(&mut self, name_iid: u64, value_iid: u64) {
        self.detail(name_iid, STRING_VALUE_IID, value_iid);
    }

    pub fn start_flow(&mut self, id: u64) {
        self.varint(FLOW_IDS);
        self.bytes.extend_from_slice(&id.to_le_bytes());
    }

    pub fn end_flow(&mut self, id: u64) {
        self.varint(TERMINATING_FLOW_IDS);
        self.bytes.extend_from_slice(&id.to_le_bytes());
    }

    #[inline(always)]
    pub fn end(&mut self, time: u64, track: u64) {
        self.close(self.open[1]);
        self.small([SEQUENCE_FLAGS, NEEDS_STATE.into()]);
        self.close(self.open[0]);
        self.open_event(time, track, TYPE_SLICE_END);
        self.close(self.open[1]);
        self.close(self.open[0]);
    }

    #[inline(always)]
    fn open_event(&mut self, time: u64, track: u64, kind: u64) {
        let packet = self.small([PACKET, 0, TIMESTAMP]) + 2;
        self.varint(time);
        let sequence = SEQUENCE.into();
        let fields = [TRUSTED_PACKET_SEQUENCE_ID, sequence, TRACK_EVENT, 0, TYPE, kind, TRACK_UUID];
        self.open = [packet, self.small(fields) + 4];
        self.varint(track);
    }

    #[inline(always)]
    fn detail(&mut self, name_iid: u64, key: u64, value: u64) {
        let start = self.small([DEBUG_ANNOTATIONS, 0, ANNOTATION_NAME_IID]) + 2;
        self.varint(name_iid);
        self.number(key, value);
        self.close(start);
    }

    /// Writes keys and values below 128, which take a byte each, and says where they start. A 0
    /// keeps the place of a size, which [`Self::close`] fills in.
    #[inline(always)]
    fn small<const N: usize>(&mut self, numbers: [u64; N]) -> usize {
        self.bytes.extend_from_slice(&numbers.map(|number| number as u8));
        self.bytes.len() - N
    }

    /// Ends the value that began at `start`.
    #[inline(always)]
    fn close(&mut self, start: usize) {
        match self.bytes.len() - start {
            size @ ..0x80 => self.bytes[start - 1] = size as u8,
            size => self.close_long(start, size),
        }
    }

    #[cold]
    fn close_long(&mut self, start: usize, size: usize) {
        let value = self.bytes.split_off(start);
        self.bytes.pop();
        self.varint(size as u64);
        self.bytes.extend(value);
    }

    #[inline(always)]
    fn number(&mut self, key: u64, value: u64) {
        self.varint(key);
        self.varint(value);
    }

    #[inline(always)]
    fn varint(&mut self, value: u64) {
        if value < 0x80 {
            return self.bytes.push(value as u8);
        } else if value >> 56 != 0 {
            return prost::encoding::encode_varint(value, &mut self.bytes);
        }
        // Each seven bits move to a byte of their own, and all bytes but the last are marked.
        let halves = value & 0x0FFF_FFFF | value << 4 & 0x0FFF_FFFF_0000_0000;
        let pairs = halves & 0x0000_3FFF_0000_3FFF | halves << 2 & 0x3FFF_0000_3FFF_0000;
        let bytes = pairs & 0x007F_007F_007F_007F | pairs << 1 & 0x7F00_7F00_7F00_7F00;
        let unused = bytes.leading_zeros() / 8;
        let end = self.bytes.len() + 8 - unused as usize;
        let word = bytes | 0x0080_8080_8080_8080 >> (8 * unused);
        self.bytes.extend_from_slice(&word.to_le_bytes());
        self.bytes.truncate(end);
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;

    #[derive(Message)]
    struct Fields {
        #[prost(uint64, repeated, packed = "false", tag = "17")]
        numbers: Vec<u64>,
        #[prost(string, repeated, tag = "23")]
        names: Vec<String>,
    }

    #[test]
    fn fields_of_each_size_are_written_as_prost_writes_them() {
        let numbers = (0..64).flat_map(|bits| [1 << bits, u64::MAX >> bits]).collect();
        let names = [0, 127, 128, 20_000].map(|length| "n".repeat(length)).into();
        let (fields, mut slices) = (Fields { numbers, names }, Slices::default());
        fields.numbers.iter().for_each(|number| slices.number(STRING_VALUE_IID, *number));
        fields.names.iter().for_each(|name| slices.name(name));
        assert_eq!(slices.bytes, fields.encode_to_vec());
    }
}
