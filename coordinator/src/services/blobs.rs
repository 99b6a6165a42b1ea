//! The `Blobs` service: the coordinator's blob store over the wire.

use archsweep_model::Digest;
use archsweep_proto::{
    is_transient,
    transfer::{
        Outgoing, {self},
    },
    v1::{
        blobs_server, {self},
    },
};
use archsweep_store::Blobs;
use tonic::{Request, Response, Status, Streaming};

use super::{Services, blocking, unless_stopping};

impl Services {
    fn blobs_for<T>(&self, request: &Request<T>) -> Blobs {
        let blobs = &self.engine.blobs;
        if is_transient(request.metadata()) { blobs.transient() } else { blobs.clone() }
    }
}

#[tonic::async_trait]
impl blobs_server::Blobs for Services {
    type GetStream = Outgoing<v1::Chunks>;

    async fn missing(
        &self,
        request: Request<v1::Digests>,
    ) -> Result<Response<v1::Digests>, Status> {
        let blobs = self.blobs_for(&request);
        let digests = Vec::<Digest>::try_from(request.into_inner())?;
        let missing = blocking(move || blobs.missing_or_corrupt(&digests)).await?;
        Ok(Response::new(missing.as_slice().into()))
    }

    async fn put(
        &self,
        request: Request<Streaming<v1::Chunks>>,
    ) -> Result<Response<v1::Stored>, Status> {
        let keeper = self.blobs_for(&request).keeper();
        let received = transfer::receive(request.into_inner(), keeper);
        unless_stopping(&self.stop, async { Ok(received.await?) }).await?;
        Ok(Response::new(v1::Stored {}))
    }

    async fn get(
        &self,
        request: Request<v1::Digests>,
    ) -> Result<Response<Self::GetStream>, Status> {
        let digests = Vec::<Digest>::try_from(request.into_inner())?;
        let blobs = self.engine.blobs.clone();
        let open = move |digest| Ok(blobs.reader(digest)?);
        Ok(Response::new(transfer::send(digests, open)))
    }
}
