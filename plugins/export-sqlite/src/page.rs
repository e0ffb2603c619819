//! The pages of a table's B-tree, and the records in them.

pub const PAGE_SIZE: usize = 4096;

const INTERIOR: u8 = 5;
const LEAF: u8 = 13;

/// A row: the size of its header, each column's serial type, and then the values.
pub struct Record {
    bytes: [u8; 1 + 9 * Self::MOST_COLUMNS],
    length: usize,
}

/// Cells fill a page from its end, and the list of their places grows to meet them.
pub struct Page {
    bytes: [u8; PAGE_SIZE],
    header_size: usize,
    cells: usize,
    content: usize,
}

/// A page, and the highest row id in it or below it.
#[derive(Clone, Copy)]
pub struct Child {
    pub page: u32,
    pub last_row: u64,
}

impl Record {
    /// With no more, the header's size is one byte, and a row never overflows its page.
    pub const MOST_COLUMNS: usize = 126;

    pub fn new(columns: usize) -> Self {
        let mut record = Self { bytes: [0; _], length: 0 };
        record.bytes[0] = columns as u8 + 1;
        record
    }

    pub fn clear(&mut self) {
        self.length = self.bytes[0].into();
    }

    pub fn null(&mut self, column: usize) {
        self.bytes[1 + column] = 0;
    }

    #[inline]
    pub fn integer(&mut self, column: usize, value: i64) {
        /// The serial type and the size for a value that needs so many bytes.
        const FORMS: [(u8, u8); 9] =
            [(1, 1), (1, 1), (2, 2), (3, 3), (4, 4), (5, 6), (5, 6), (6, 8), (6, 8)];
        if value == 0 || value == 1 {
            self.bytes[1 + column] = 8 + value as u8;
            return;
        }
        let bits = 65 - (value ^ value >> 63).leading_zeros();
        let (serial_type, size) = FORMS[bits.div_ceil(8) as usize];
        self.put(column, serial_type, value.cast_unsigned(), size);
    }

    pub fn real(&mut self, column: usize, value: f64) {
        self.put(column, 7, value.to_bits(), 8);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    #[inline]
    fn put(&mut self, column: usize, serial_type: u8, word: u64, size: u8) {
        self.bytes[1 + column] = serial_type;
        let leading = (word << (64 - 8 * u32::from(size))).to_be_bytes();
        self.bytes[self.length..self.length + 8].copy_from_slice(&leading);
        self.length += usize::from(size);
    }
}

impl Page {
    /// This many fit however long their row ids are.
    pub const MOST_CHILDREN: usize = 256;

    pub fn leaf() -> Self {
        Self::new(LEAF, 8)
    }

    /// There must be at least two children.
    pub fn interior(children: &[Child]) -> Self {
        let mut page = Self::new(INTERIOR, 12);
        let (last, others) = (children[children.len() - 1], &children[..children.len() - 1]);
        for child in others {
            page.prepend_varint(child.last_row);
            page.prepend(&child.page.to_be_bytes());
            page.end_cell();
        }
        page.bytes[8..12].copy_from_slice(&last.page.to_be_bytes());
        page
    }

    pub fn has_room_for(&self, record: &[u8]) -> bool {
        // Its place in the list, its size and its row id.
        let most_added = 2 + 2 + 8;
        self.header_size + 2 * self.cells + most_added + record.len() <= self.content
    }

    #[inline]
    pub fn add_row(&mut self, row: u64, record: &[u8]) {
        self.prepend(record);
        self.prepend_varint(row);
        self.prepend_varint(record.len() as u64);
        self.end_cell();
    }

    pub fn finish(&mut self) -> &[u8] {
        self.bytes[3..5].copy_from_slice(&(self.cells as u16).to_be_bytes());
        self.bytes[5..7].copy_from_slice(&(self.content as u16).to_be_bytes());
        &self.bytes
    }

    fn new(kind: u8, header_size: usize) -> Self {
        let mut page = Self { bytes: [0; _], header_size, cells: 0, content: PAGE_SIZE };
        page.bytes[0] = kind;
        page
    }

    #[inline]
    fn prepend(&mut self, bytes: &[u8]) {
        self.content -= bytes.len();
        self.bytes[self.content..self.content + bytes.len()].copy_from_slice(bytes);
    }

    /// For a value of up to 56 bits.
    #[inline]
    fn prepend_varint(&mut self, mut value: u64) {
        self.prepend(&[value as u8 & 0x7F]);
        while value >= 0x80 {
            value >>= 7;
            self.prepend(&[value as u8 | 0x80]);
        }
    }

    #[inline]
    fn end_cell(&mut self) {
        let place = self.header_size + 2 * self.cells;
        self.bytes[place..place + 2].copy_from_slice(&(self.content as u16).to_be_bytes());
        self.cells += 1;
    }
}
