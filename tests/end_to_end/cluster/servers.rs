use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use crate::nodes::Shared;
use crate::world::World;

/// A process that is killed when dropped.
pub(super) struct Running(pub(super) Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// A server that can be killed, and started again on the same data and ports.
pub(super) struct Server {
    command: Command,
    /// Succeeds once it serves.
    probe: Command,
    process: Option<Running>,
    pub(super) address: String,
}

impl Server {
    pub(super) fn temporal(world: &World) -> Self {
        let [port, http, metrics] = [(); 3].map(|()| free_port());
        let address = format!("127.0.0.1:{port}");
        let start = format!(
            "temporal server start-dev --headless --ip 127.0.0.1 --port {port} --http-port {http} --metrics-port {metrics} --db-filename temporal.db"
        );
        Self::new(world, &start, &format!("temporal workflow count --address {address}"), address)
    }

    /// `SeaweedFS`, with the bucket `hive`.
    pub(super) fn s3(world: &World) -> Self {
        let [master, volume, filer, port] = [(); 4].map(|()| free_port());
        let address = format!("127.0.0.1:{port}");
        let start = format!(
            "weed server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=64 \
             -volume.max=100 -master.port={master} -volume.port={volume} -filer.port={filer} -s3 -s3.port={port} -s3.port.iceberg=0"
        );
        let put = format!(
            "-sf -X PUT --aws-sigv4 aws:amz:us-east-1:s3 -u dummy:dummy-secret -H x-amz-content-sha256:UNSIGNED-PAYLOAD http://{address}/hive"
        );
        // After a restart the bucket is there, and only the object tells that it can be written.
        let probe = format!("curl {put} --next {put}/ready -d x");
        Self::new(world, &start, &probe, address)
    }

    /// For Hive, as an S3 server's.
    pub(super) fn variables(&self) -> Shared {
        let endpoint = ("AWS_ENDPOINT_URL", format!("http://{}", self.address));
        keys().into_iter().chain([endpoint, ("HIVE_STORE", "s3://hive/team".into())]).collect()
    }

    pub(super) fn kill(&mut self) {
        self.process = None;
    }

    pub(super) fn start(&mut self) {
        self.process = Some(Running(self.command.spawn().unwrap()));
        patiently(|| self.probe.status().unwrap().success());
    }

    fn new(world: &World, start: &str, probe: &str, address: String) -> Self {
        let [command, probe] = [start, probe].map(|line| {
            let mut command = tool(world, line);
            command.stdout(Stdio::null()).stderr(Stdio::null());
            command
        });
        let mut server = Self { command, probe, process: None, address };
        server.start();
        server
    }
}

/// Another project's program, with dummy keys and none of this machine's.
pub(super) fn tool(world: &World, line: &str) -> Command {
    let (mut words, folder) =
        (line.split_whitespace(), world.write("../servers/.keep", "").path("../servers"));
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(&folder).env_clear().envs(keys());
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", folder);
    command
}

#[track_caller]
pub(super) fn patiently(mut has_happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !has_happened() {
        assert!(began.elapsed() < Duration::from_mins(4));
        std::thread::sleep(Duration::from_millis(200));
    }
}

fn keys() -> Shared {
    let keys = [
        ("AWS_ACCESS_KEY_ID", "dummy"),
        ("AWS_SECRET_ACCESS_KEY", "dummy-secret"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ];
    keys.map(|(name, value)| (name, value.into())).into()
}

/// `SeaweedFS` also takes each port plus 10,000. Both are below those that the system hands out.
fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || {
        20_000
            + u16::try_from(
                (std::process::id() * 100 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 2000,
            )
            .unwrap()
    };
    let is_free = |port: u16| TcpListener::bind(("127.0.0.1", port)).is_ok();
    std::iter::repeat_with(next).find(|port| is_free(*port) && is_free(port + 10_000)).unwrap()
}
