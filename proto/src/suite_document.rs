//! A suite as it travels: versioned JSON in which what cases share is written once.

use archsweep_model::{compact::CompactSuite, limits::CASES, suite::Suite};
use serde::{Deserialize, Serialize};

use crate::{WireError, limits::DOCUMENT_BYTES};

const FORMAT: u32 = 1;

/// All that every format has in common.
#[derive(Deserialize)]
struct Header {
    format: u32,
}

#[derive(Serialize)]
struct Document {
    format: u32,
    #[serde(flatten)]
    suite: CompactSuite,
}

pub fn encode(suite: &Suite) -> Vec<u8> {
    serde_json::to_vec(&Document { format: FORMAT, suite: CompactSuite::new(suite) })
        .expect("a suite's maps have text keys, so it is always valid JSON")
}

/// Equal matrices, sources and launches come back shared. The caller still validates the suite.
pub fn decode(bytes: &[u8]) -> Result<Suite, WireError> {
    check_size(bytes.len())?;
    let unreadable = |error: serde_json::Error| WireError::Document(error.to_string());
    let Header { format } = serde_json::from_slice(bytes).map_err(unreadable)?;
    if format != FORMAT {
        return Err(WireError::Document(format!(
            "it has format {format} and this release reads format {FORMAT}: run the same release \
             of archsweep on the client and the coordinator"
        )));
    }
    let compact: CompactSuite = serde_json::from_slice(bytes).map_err(unreadable)?;
    let suite = compact.restore().map_err(WireError::Document)?;
    if suite.cases.len() > CASES {
        return Err(WireError::Document(format!("it has over {CASES} cases")));
    }
    Ok(suite)
}

pub(crate) fn check_size(bytes: usize) -> Result<(), WireError> {
    if bytes > DOCUMENT_BYTES {
        let limit = DOCUMENT_BYTES >> 20;
        return Err(WireError::Document(format!("it is over {limit} MiB: split the suite")));
    }
    Ok(())
}
