//! A suite as it travels: versioned JSON in which what cases share is written once.

use archsweep_model::{Suite, limits::CASES};
use serde::{Deserialize, Serialize};

use crate::As;

const FORMAT: u32 = 1;

/// All that every format has in common.
#[derive(Deserialize)]
struct Header {
    format: u32,
}

#[derive(Serialize)]
struct Document<'a> {
    format: u32,
    #[serde(flatten)]
    suite: As<&'a Suite>,
}

pub fn encode(suite: &Suite) -> Vec<u8> {
    serde_json::to_vec(&Document { format: FORMAT, suite: As(suite) })
        .expect("a suite's maps have text keys, so it is always valid JSON")
}

/// Equal matrices, sources and launches come back shared. The caller still validates the suite.
pub fn decode(bytes: &[u8]) -> Result<Suite, String> {
    let unreadable = |error: serde_json::Error| error.to_string();
    let Header { format } = serde_json::from_slice(bytes).map_err(unreadable)?;
    if format != FORMAT {
        return Err(format!(
            "it has format {format} and this release reads format {FORMAT}: run the same release \
             of archsweep on the client and the coordinator"
        ));
    }
    let As::<Suite>(suite) = serde_json::from_slice(bytes).map_err(unreadable)?;
    if suite.cases.len() > CASES {
        return Err(format!("it has over {CASES} cases"));
    }
    Ok(suite)
}
