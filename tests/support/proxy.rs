//! A loopback proxy to Postgres that counts statements, and can delay traffic, drop it or close connections.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Weak, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub struct Proxy {
    pub port: u16,
    state: Arc<ProxyState>,
}

#[derive(Default)]
struct ProxyState {
    connections: Mutex<Vec<Weak<Connection>>>,
    statement_count: AtomicUsize,
    listen_count: AtomicUsize,
    connection_count: AtomicUsize,
    drops_new_traffic: AtomicBool,
    delay_us: AtomicU64,
    is_closed: AtomicBool,
}

struct Connection {
    sockets: [TcpStream; 2],
    drops_traffic: AtomicBool,
    is_listener: AtomicBool,
}

impl Proxy {
    pub fn start(server_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let state = proxy.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !state.is_closed.load(SeqCst)) {
                state.connection_count.fetch_add(1, SeqCst);
                let Ok(server) = TcpStream::connect(("127.0.0.1", server_port)) else { continue };
                let drops_traffic = state.drops_new_traffic.load(SeqCst).into();
                let connection =
                    Arc::new(Connection { sockets: [client, server], drops_traffic, is_listener: false.into() });
                state.connections.lock().push(Arc::downgrade(&connection));
                for source_index in [0, 1] {
                    let (connection, state) = (connection.clone(), state.clone());
                    thread::spawn(move || forward_traffic(&state, connection, source_index));
                }
            }
        });
        proxy
    }

    fn for_each_connection(&self, action: impl Fn(&Connection)) {
        self.state
            .connections
            .lock()
            .retain(|connection| connection.upgrade().inspect(|connection| action(connection)).is_some());
    }

    pub fn get_statement_count(&self) -> usize {
        self.state.statement_count.load(SeqCst)
    }

    /// Includes the connections that have been closed.
    pub fn get_connection_count(&self) -> usize {
        self.state.connection_count.load(SeqCst)
    }

    pub fn get_listen_count(&self) -> usize {
        self.state.listen_count.load(SeqCst)
    }

    pub fn set_round_trip(&self, time: Duration) {
        self.state.delay_us.store(time.as_micros() as u64 / 2, SeqCst);
    }

    pub fn close_connections(&self) {
        self.for_each_connection(Connection::close);
    }

    /// Open connections stay open, and never forward data again. So do new ones, until `restore_traffic`.
    pub fn drop_all_traffic(&self) {
        self.state.drops_new_traffic.store(true, SeqCst);
        self.for_each_connection(|connection| connection.drops_traffic.store(true, SeqCst));
    }

    pub fn drop_listener_traffic(&self) {
        self.for_each_connection(|connection| {
            _ = connection.drops_traffic.fetch_or(connection.is_listener.load(SeqCst), SeqCst)
        });
    }

    pub fn restore_traffic(&self) {
        self.state.drops_new_traffic.store(false, SeqCst);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state.is_closed.store(true, SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
        self.close_connections();
    }
}

impl Connection {
    fn close(&self) {
        self.sockets.iter().for_each(|socket| _ = socket.shutdown(Shutdown::Both));
    }
}

fn forward_traffic(state: &ProxyState, connection: Arc<Connection>, source_index: usize) {
    let _ = connection.sockets[source_index].set_nodelay(true);
    let (sender, receiver) = mpsc::channel::<(Instant, Vec<u8>)>();
    let writer = connection.clone();
    thread::spawn(move || {
        for (due_at, bytes) in receiver {
            thread::sleep(due_at.saturating_duration_since(Instant::now()));
            let _ = (&writer.sockets[1 - source_index]).write_all(&bytes);
        }
        writer.close();
    });
    let (mut buffer, mut unparsed, mut type_length) = (vec![0; 1 << 16], Vec::new(), 0);
    while let Ok(count @ 1..) = (&connection.sockets[source_index]).read(&mut buffer) {
        if source_index == 0 {
            unparsed.extend(&buffer[..count]);
            // The startup message alone has no type byte before its length.
            while let Some(length) = unparsed.get(type_length..type_length + 4) {
                let end = type_length + u32::from_be_bytes(length.try_into().unwrap()) as usize;
                let Some(message) = unparsed.get(..end) else { break };
                // A simple query, or the `Sync` that ends a pipeline.
                if b"QS".contains(&message[0]) {
                    state.statement_count.fetch_add(1, SeqCst);
                    if message[5..].starts_with(b"LISTEN") {
                        connection.is_listener.store(true, SeqCst);
                        state.listen_count.fetch_add(1, SeqCst);
                    }
                }
                unparsed.drain(..end);
                type_length = 1;
            }
        }
        if !connection.drops_traffic.load(SeqCst) {
            let due_at = Instant::now() + Duration::from_micros(state.delay_us.load(SeqCst));
            let _ = sender.send((due_at, buffer[..count].to_vec()));
        }
    }
}
