//! TLS and authentication for Postgres connections, with libpq's parameters.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::*;

const SCRAM_FOR_ALL: &str = "host all all 127.0.0.1/32 scram-sha-256";

fn run_openssl(project: &Project, arguments: &str) {
    Command::new("openssl").args(arguments.split_whitespace()).current_dir(project.directory.path()).expect_success();
}

/// Writes `NAME.crt` and `NAME.key` as the Postgres manual does: marked as a CA, with only a Common Name.
fn create_self_signed(project: &Project, name: &str, common_name: &str, options: &str) {
    let files = format!("-out {name}.crt -keyout {name}.key");
    run_openssl(project, &format!("req -new -x509 -days 2 -nodes -text {files} -subj /CN={common_name} {options}"));
}

/// Without `extensions`, OpenSSL before 3.2 writes X.509 v1.
fn create_signed(project: &Project, name: &str, common_name: &str, issuer: &str, extensions: &str) {
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256";
    run_openssl(project, &format!("req -new -nodes {key} -out {name}.csr -keyout {name}.key -subj /CN={common_name}"));
    fs::write(project.get_path("extensions"), extensions).unwrap();
    let extension_file = if extensions.is_empty() { "" } else { "-extfile extensions" };
    let authority = format!("-CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial");
    run_openssl(
        project,
        &format!("x509 -req -in {name}.csr -text -days 2 {authority} -out {name}.crt {extension_file}"),
    );
}

fn write_private_file(path: &Path, content: impl AsRef<[u8]>) {
    fs::write(path, content).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o600)).unwrap();
}

/// `chain` starts with the server's certificate, and is empty to turn TLS off. Clients' certificates are
/// verified against `root.crt`. Only `postgres` is exempt from `hba_rules`, and only in its own database.
fn configure_server(project: &Project, chain: &[&str], hba_rules: &str) {
    let data = project.postgres.cluster.get_data_directory();
    let install = |name: &str, content: String| {
        write_private_file(&data.join(name), content);
        chown(data.join(name), Some(data.metadata().unwrap().uid()), None).unwrap();
    };
    let read = |name: String| fs::read_to_string(project.get_path(&name)).unwrap();
    install("pg_hba.conf", format!("host postgres postgres 127.0.0.1/32 scram-sha-256\n{hba_rules}\n"));
    let mut settings = "ssl = off";
    if let Some(server) = chain.first() {
        install("server.crt", chain.iter().map(|name| read(format!("{name}.crt"))).collect());
        install("server.key", read(format!("{server}.key")));
        install("root.crt", read("root.crt".into()));
        settings = "ssl = on\nssl_ca_file = 'root.crt'";
    }
    install("postgresql.auto.conf", settings.into());
    let get_load_time = || project.postgres.open_admin_session().fetch_text("select pg_conf_load_time()");
    let previous_load_time = get_load_time();
    project.sql.fetch_rows("select pg_reload_conf()");
    wait_until("the server to reload", get_load_time, |load_time| *load_time != previous_load_time);
}

fn create_project(postgres: &Postgres) -> Project<'_> {
    let project = Project::on(postgres);
    create_self_signed(&project, "root", "root.example", "");
    project
}

fn get_connection_string(project: &Project) -> String {
    let (port, database) = (project.postgres.port, &project.database);
    format!("host=localhost hostaddr=127.0.0.1 port={port} dbname={database} user=postgres password={PASSWORD}")
}

/// Each case is parameters and upper-case environment variables, and the expected error, which is empty for success.
#[track_caller]
fn check_connections(project: &Project, cases: &[(&str, &str)]) {
    for (settings, expected_error) in cases {
        let (variables, parameters): (Vec<_>, Vec<_>) =
            settings.split_whitespace().partition(|setting| setting.starts_with(char::is_uppercase));
        let mut command = project.build_command("jobs list");
        command.env("HOME", project.directory.path()).env_remove("SSL_CERT_DIR");
        command.env("DATABASE_URL", format!("{} {}", get_connection_string(project), parameters.join(" ")));
        let output = command.envs(variables.iter().flat_map(|variable| variable.split_once('='))).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.success(), expected_error.is_empty(), "{settings}: {error}");
        assert!(error.contains(expected_error) && !error.contains(PASSWORD), "{settings}: {error}");
    }
}

#[test]
fn sslrootcert_replaces_the_system_roots() {
    let postgres = Postgres::start(&[]);
    let project = create_project(&postgres);
    create_self_signed(&project, "private", "private.example", "");
    create_self_signed(&project, "same_name", "root.example", "");
    create_signed(&project, "server", "unused.example", "root", "subjectAltName = DNS:localhost, DNS:*.db.example");
    configure_server(&project, &["server"], SCRAM_FOR_ALL);
    let untrusted = "is not a valid, trusted CA. Set sslrootcert";
    check_connections(
        &project,
        &[
            ("SSL_CERT_FILE=root.crt sslmode=verify-ca sslrootcert=private.crt", untrusted),
            ("SSL_CERT_FILE=root.crt sslmode=verify-full sslrootcert=private.crt", untrusted),
            ("SSL_CERT_FILE=root.crt sslmode=require PGSSLROOTCERT=private.crt", untrusted),
            ("SSL_CERT_FILE=root.crt sslmode=verify-ca", "Add sslrootcert=FILE"),
            ("SSL_CERT_FILE=root.crt sslmode=verify-full", ""),
            ("SSL_CERT_FILE=root.crt PGSSLROOTCERT=system", ""),
            ("SSL_CERT_FILE=root.crt sslrootcert=system host=a.db.example", ""),
            ("SSL_CERT_FILE=root.crt sslrootcert=system host=unused.example", "not \"unused.example\""),
            ("SSL_CERT_FILE=private.crt PGSSLROOTCERT=system", untrusted),
            ("sslmode=verify-ca sslrootcert=same_name.crt", untrusted),
            ("sslmode=require sslrootcert=missing.crt", "cannot use missing.crt as sslrootcert"),
            ("sslmode=prefer sslrootcert=private.crt", ""),
        ],
    );
    fs::create_dir(project.get_path(".postgresql")).unwrap();
    fs::copy(project.get_path("private.crt"), project.get_path(".postgresql/root.crt")).unwrap();
    check_connections(&project, &[("sslmode=require", untrusted), ("sslmode=verify-ca sslrootcert=root.crt", "")]);
}

#[test]
fn certificates_from_the_postgres_manual_are_verified() {
    let postgres = Postgres::start(&[]);
    let project = create_project(&postgres);
    create_self_signed(&project, "self_signed", "localhost", "-sha384");
    create_self_signed(&project, "other", "other.example", "");
    create_signed(&project, "version_1", "localhost", "root", "");
    create_signed(&project, "intermediate", "intermediate.example", "root", "basicConstraints = critical, CA:TRUE");
    create_signed(&project, "indirect", "localhost", "intermediate", "");
    create_signed(&project, "version_3", "localhost", "root", "basicConstraints = CA:FALSE");
    for (chain, root) in [
        (&["self_signed"][..], "self_signed"),
        (&["version_1"], "root"),
        (&["indirect", "intermediate"], "root"),
        (&["version_3"], "root"),
    ] {
        configure_server(&project, chain, "hostssl all all 127.0.0.1/32 scram-sha-256");
        check_connections(
            &project,
            &[
                ("", ""),
                ("sslmode=allow", ""),
                ("sslmode=require channel_binding=require", ""),
                ("sslmode=require ssl_max_protocol_version=TLSv1.2", ""),
                (&format!("sslmode=verify-full sslrootcert={root}.crt"), ""),
                (&format!("sslmode=verify-ca sslrootcert={root}.crt host=db.example"), ""),
                (&format!("sslmode=verify-full sslrootcert={root}.crt host=db.example"), "it is for [\"localhost\"]"),
                ("sslmode=verify-ca sslrootcert=other.crt", "not trusted"),
            ],
        );
    }

    let constraints = "basicConstraints = critical, CA:TRUE\nnameConstraints = critical, permitted;DNS:db.example";
    create_signed(&project, "constrained", "constrained.example", "root", constraints);
    create_signed(&project, "terminal", "terminal.example", "root", "basicConstraints = CA:TRUE, pathlen:0");
    create_signed(&project, "too_deep", "deep.example", "terminal", "basicConstraints = CA:TRUE");
    for issuers in [&["version_1"][..], &["version_3"], &["constrained"], &["too_deep", "terminal"]] {
        for extensions in ["", "basicConstraints = CA:FALSE"] {
            create_signed(&project, "invalid", "localhost", issuers[0], extensions);
            configure_server(&project, &[&["invalid"], issuers].concat(), SCRAM_FOR_ALL);
            check_connections(&project, &[("sslmode=verify-full sslrootcert=root.crt", "not trusted")]);
        }
    }
    run_openssl(&project, "x509 -req -in version_1.csr -days 0 -CA root.crt -CAkey root.key -out version_1.crt");
    // The certificate is valid until the end of the second in which it was signed.
    let get_unix_seconds = || std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let signed_at = get_unix_seconds();
    wait_until("the certificate to expire", get_unix_seconds, |now| *now > signed_at);
    configure_server(&project, &["version_1"], SCRAM_FOR_ALL);
    check_connections(&project, &[("sslmode=verify-ca sslrootcert=root.crt", "Renew it"), ("sslmode=require", "")]);
}

#[test]
fn a_revoked_certificate_is_rejected() {
    let postgres = Postgres::start(&[]);
    let project = create_project(&postgres);
    create_signed(&project, "server", "localhost", "root", "");
    configure_server(&project, &["server"], SCRAM_FOR_ALL);
    fs::write(project.get_path("index"), "").unwrap();
    fs::write(project.get_path("ca.cnf"), "[ca]\ndefault_ca = test\n[test]\ndatabase = index\ndefault_md = sha256")
        .unwrap();
    fs::create_dir(project.get_path("crls")).unwrap();
    fs::create_dir(project.get_path("empty")).unwrap();
    for action in ["-gencrl -out before.crl", "-revoke server.crt", "-gencrl -out crls/after.crl"] {
        run_openssl(&project, &format!("ca -config ca.cnf -cert root.crt -keyfile root.key -crldays 2 {action}"));
    }
    check_connections(
        &project,
        &[
            ("sslmode=verify-ca sslrootcert=root.crt sslcrl=before.crl", ""),
            ("sslmode=verify-ca sslrootcert=root.crt PGSSLCRL=crls/after.crl", "is revoked"),
            ("sslmode=verify-ca sslrootcert=root.crt PGSSLCRLDIR=crls", "is revoked"),
            ("sslmode=verify-ca sslrootcert=root.crt sslcrldir=empty", "no current CRL"),
        ],
    );
}

#[test]
fn authentication_requirements_are_enforced() {
    let postgres = Postgres::start(&["unix_socket_directories=."]);
    let project = create_project(&postgres);
    project.sql.fetch_rows(&format!(
        "set password_encryption = md5;
         create role by_md5 superuser login password '{PASSWORD}';
         create role by_password superuser login password '{PASSWORD}';
         create role by_trust superuser login; create role without_tls superuser login"
    ));
    let hba_rules = format!(
        "host all by_md5 127.0.0.1/32 md5\nhost all by_password 127.0.0.1/32 password\n\
         host all by_trust 127.0.0.1/32 trust\nhostssl all without_tls 127.0.0.1/32 reject\n\
         host all without_tls 127.0.0.1/32 trust\nlocal all all trust\n{SCRAM_FOR_ALL}"
    );
    configure_server(&project, &["root"], &hba_rules);
    let data = postgres.cluster.get_data_directory();
    let socket = format!("hostaddr='' host={}", data.display());
    let server_user = Command::new("stat").arg("--format=%U").arg(&data).expect_success();
    let needs_binding = "channel_binding=require needs scram-sha-256 over TLS";
    check_connections(
        &project,
        &[
            ("PGREQUIREAUTH=scram-sha-256 channel_binding=require", ""),
            ("channel_binding=disable PGSSLMINPROTOCOLVERSION=TLSv1.3", ""),
            ("user=by_md5 require_auth=md5,none", ""),
            ("user=by_password require_auth=!md5", ""),
            ("user=by_trust require_auth=none", ""),
            ("user=without_tls", ""),
            ("user=without_tls sslmode=require", "pg_hba.conf rejects"),
            ("user=by_md5 PGREQUIREAUTH=scram-sha-256", "\"md5\", and require_auth does not allow it"),
            ("user=by_password require_auth=!password,!md5", "\"password\", and require_auth"),
            ("user=by_trust require_auth=scram-sha-256", "\"none\", and require_auth"),
            ("require_auth=none", "\"scram-sha-256\", and require_auth"),
            ("require_auth=md5,!none", "require_auth must list"),
            ("user=by_trust channel_binding=require", needs_binding),
            ("user=by_password PGCHANNELBINDING=require", needs_binding),
            ("sslmode=disable channel_binding=require", needs_binding),
            ("channel_binding=required", "channel_binding must be one of"),
            ("PGSSLCERTMODE=require", "no client certificate was sent"),
            ("PGGSSENCMODE=require", "Replace it with sslmode=verify-full"),
            ("PGSSLNEGOTIATION=direct", "sslnegotiation=direct needs sslmode=require"),
            (&format!("{socket} requirepeer={server_user}"), ""),
            (&format!("{socket} PGREQUIREPEER=another_user"), "requirepeer is \"another_user\""),
        ],
    );
    project.sql.fetch_rows("alter system set ssl_max_protocol_version = 'TLSv1.2'");
    project.sql.fetch_rows("select pg_reload_conf()");
    let get_max_version = || postgres.open_admin_session().fetch_text("show ssl_max_protocol_version");
    wait_until("the server to reload", get_max_version, |version| version == "TLSv1.2");
    check_connections(&project, &[("sslmode=require PGSSLMINPROTOCOLVERSION=TLSv1.3", "TLS handshake failed")]);

    configure_server(&project, &[], SCRAM_FOR_ALL);
    write_private_file(&project.get_path(".pg_service.conf"), "[strict]\nsslmode=require\n");
    check_connections(
        &project,
        &[
            ("", ""),
            ("PGREQUIRESSL=1", "needs TLS"),
            ("requiressl=1 PGSSLMODE=disable", "needs TLS"),
            ("PGSERVICE=strict PGSSLMODE=disable", "needs TLS"),
            ("service=strict sslmode=disable", ""),
            ("PGSERVICE=unknown", "service \"unknown\" is not defined"),
        ],
    );
    let service = format!("[shop]\n{}", get_connection_string(&project).replace(' ', "\n"));
    write_private_file(&project.get_path("services"), service);
    let variables = [("PGSERVICE", "shop"), ("PGSERVICEFILE", "services")];
    assert_eq!(
        project.build_command("jobs list --json").env_remove("DATABASE_URL").envs(variables).expect_success(),
        "[]"
    );
}

#[test]
fn new_connections_use_rotated_credentials() {
    let postgres = Postgres::start(&[]);
    let project = create_project(&postgres).and_capabilities("sql.statements.one = 'select 1 as n'");
    let (sql, handler_role) = (&project.sql, project.create_handler_role());
    sql.fetch_rows("create role worker superuser login password 'first-password'");
    let install_credentials = |password: &str| {
        create_self_signed(&project, "root", password, "");
        create_signed(&project, "client", "worker", "root", "");
        configure_server(&project, &["root"], "hostssl all all 127.0.0.1/32 scram-sha-256 clientcert=verify-ca");
        write_private_file(&project.get_path("pgpass"), format!("*:*:*:worker:{password}\n"));
        write_private_file(&project.get_path("secret"), password);
        sql.fetch_rows(&format!(
            "alter role worker password '{password}'; alter role {handler_role} password '{password}'"
        ));
    };
    install_credentials("first-password");
    let url = format!(
        "{} user=worker password='' passfile=pgpass sslmode=verify-ca sslrootcert=root.crt sslcert=client.crt \
         sslkey=client.key sslcertmode=require",
        get_connection_string(&project)
    );
    let host =
        spawn_ready_host(project.build_command("run").env("DATABASE_URL", url).env("WASMILL_LOG", "wasmill=debug"));
    host.wait_for_events(LogEvent::ListenerConnected, 1);
    let script = json!([{ "query": ["one", {}] }]);
    assert_eq!(project.run_script(script.clone()), json!([{ "n": 1 }]));

    install_credentials("second-password");
    sql.fetch_rows("select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'wasmill'");
    assert_eq!(project.run_script(script), json!([{ "n": 1 }]));
    host.wait_for_events(LogEvent::ListenerConnected, 2);

    run_openssl(&project, "pkey -in client.key -aes256 -passout pass:passphrase -out encrypted.key");
    check_connections(&project, &[("sslcert=client.crt sslkey=encrypted.key sslpassword=passphrase", "openssl pkey")]);
}
