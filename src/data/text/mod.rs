//! The formats that are text.

mod delimited;
mod ends;
mod libsvm;
mod pieces;
mod records;
mod separator;

use self::pieces::Pieces;
use super::Batches;
use super::input::Input;
use super::options::Request;
use crate::Result;

pub fn read<'a>(input: Input, request: Request) -> Result<Batches<'a>> {
    let mut pieces = Pieces::new(input, request)?;
    let head = pieces.head()?;
    let text = head.text(&pieces.path)?;
    let mut doubt = pieces.doubt();
    let batches = if request.options.separator.is_none() && libsvm::recognises(&text) {
        libsvm::read(pieces, &text, request)?
    } else {
        delimited::read(pieces, &text, head.line, request)?
    };
    Ok(Box::new(batches.map(move |data| {
        let mut data = data?;
        data.notes.extend(doubt.take());
        Ok(data)
    })))
}
