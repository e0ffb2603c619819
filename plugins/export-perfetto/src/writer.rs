//! Writing packets: tracks and interned texts, and after those the slices that use them.

use std::io::{self, Write};

use prost::Message;

use crate::messages::*;
use crate::slice::{PACKET, Slices};

const BLOCK_BYTES: usize = 256 << 10;

/// The list of [`InternedData`] that a text belongs in.
#[derive(Clone, Copy)]
pub enum TextKind {
    Category,
    Name,
    DetailName,
    DetailValue,
}

pub struct Writer<'a> {
    out: &'a mut dyn Write,
    last_track: u64,
    /// Each kind of text has ids of its own, which keeps them short.
    last_iids: [u64; 4],
    /// The texts that `slices` introduce.
    unsent: Option<InternedData>,
    pub slices: Slices,
}

impl<'a> Writer<'a> {
    pub fn new(out: &'a mut dyn Write) -> io::Result<Self> {
        let mut writer =
            Self { out, last_track: 0, last_iids: [0; _], unsent: None, slices: Slices::default() };
        writer.send(TracePacket { sequence_flags: STATE_CLEARED, ..TracePacket::default() })?;
        Ok(writer)
    }

    pub fn intern(&mut self, kind: TextKind, text: &str) -> u64 {
        let data = self.unsent.get_or_insert_default();
        let list = match kind {
            TextKind::Category => &mut data.event_categories,
            TextKind::Name => &mut data.event_names,
            TextKind::DetailName => &mut data.debug_annotation_names,
            TextKind::DetailValue => &mut data.debug_annotation_string_values,
        };
        let iid = &mut self.last_iids[kind as usize];
        *iid += 1;
        list.push(InternedString { iid: *iid, text: text.into() });
        *iid
    }

    /// Declares a track, and gives it its id.
    pub fn track(&mut self, track: TrackDescriptor) -> io::Result<u64> {
        self.last_track += 1;
        let track_descriptor = Some(TrackDescriptor { uuid: self.last_track, ..track });
        self.send(TracePacket { track_descriptor, ..TracePacket::default() })?;
        Ok(self.last_track)
    }

    /// Call it between slices.
    #[inline]
    pub fn flush_if_full(&mut self) -> io::Result<()> {
        if self.slices.bytes.len() >= BLOCK_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if let interned_data @ Some(_) = self.unsent.take() {
            let sequence_flags = NEEDS_STATE;
            self.send(TracePacket { interned_data, sequence_flags, ..TracePacket::default() })?;
        }
        self.out.write_all(&self.slices.bytes)?;
        self.slices.bytes.clear();
        Ok(())
    }

    fn send(&mut self, mut packet: TracePacket) -> io::Result<()> {
        packet.trusted_packet_sequence_id = SEQUENCE;
        self.out.write_all(&[PACKET as u8])?;
        self.out.write_all(&packet.encode_length_delimited_to_vec())
    }
}
