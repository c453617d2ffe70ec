//! `ptx lsp` under a client that breaks the protocol. The testsuite drives its features through Neovim.

use serde_json::{Value, json};

use crate::project::{CLEAN, HEADER, Project, run};

const URI: &str = "untitled:Untitled-1";

fn framed(body: impl AsRef<[u8]>) -> Vec<u8> {
    [format!("Content-Length: {}\r\n\r\n", body.as_ref().len()).as_bytes(), body.as_ref()].concat()
}

fn request(id: u32, method: &str, params: Value) -> Vec<u8> {
    framed(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string())
}

fn notification(method: &str, params: Value) -> Vec<u8> {
    framed(json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string())
}

fn start(text: &str) -> Vec<u8> {
    let document = json!({ "uri": URI, "languageId": "ptx", "version": 1, "text": text });
    let open = notification("textDocument/didOpen", json!({ "textDocument": document }));
    [request(1, "initialize", json!({ "capabilities": {} })), open].concat()
}

fn at(line: u32, character: u32) -> Value {
    json!({ "textDocument": { "uri": URI }, "position": { "line": line, "character": character } })
}

/// The exit status, and all that the server said.
fn session(input: &[Vec<u8>]) -> (i32, Vec<Value>) {
    let ran = run(Project::with(&[]).command("lsp"), input.concat());
    assert!(!ran.stderr.contains("panicked"), "{}", ran.stderr);
    let bodies =
        ran.stdout.split("Content-Length: ").skip(1).map(|it| it.split_once("\r\n\r\n").unwrap().1);
    (ran.status, bodies.map(|body| serde_json::from_str(body).unwrap()).collect())
}

#[test]
fn a_malformed_message_gets_an_error_and_the_next_one_an_answer() {
    let nested = "[".repeat(10_000);
    for (wrong, id, code) in [
        (framed("{"), json!(null), -32700),
        (framed(b"\"\xFF\""), json!(null), -32700),
        (framed(""), json!(null), -32700),
        (framed(&nested), json!(null), -32700),
        (framed("[]"), json!(null), -32600),
        (framed(r#"{"id":7}"#), json!(7), -32600),
        (framed(r#"{"id":"a","method":5}"#), json!("a"), -32600),
        (framed(r#"{"id":[],"method":"shutdown"}"#), json!(null), -32600),
        (b"hello\nworld\r\n\r\n".to_vec(), json!(null), -32700),
        (b"Content-Length: many\r\n\r\n{}".to_vec(), json!(null), -32700),
        (b"Content-Length: 99999999999999\r\n\r\n{}".to_vec(), json!(null), -32700),
        (b"Content-Length: 3\r\n\r\n{\"id\":1}".to_vec(), json!(null), -32700),
        (request(7, "no/such", json!({})), json!(7), -32601),
        (request(7, "textDocument/hover", json!({ "position": "here" })), json!(7), -32602),
        (
            request(7, "textDocument/documentSymbol", json!({ "textDocument": { "uri": "é" } })),
            json!(7),
            -32803,
        ),
        (request(7, "initialize", json!({})), json!(7), -32600),
    ] {
        let end = [request(9, "shutdown", json!(null)), notification("exit", json!(null))].concat();
        let (status, said) = session(&[
            start(&format!("{HEADER}{CLEAN}")),
            wrong,
            request(8, "textDocument/hover", at(5, 5)),
            end,
        ]);
        assert_eq!((status, said.len()), (0, 5), "{said:?}");
        assert_eq!([&said[2]["id"], &said[2]["error"]["code"]], [&id, &json!(code)]);
        assert!(said[3]["result"]["contents"]["value"].as_str().unwrap().starts_with("# ret"));
    }
}

#[test]
fn requests_count_only_between_initialize_and_shutdown() {
    let hover = || request(2, "textDocument/hover", at(0, 0));
    let (status, said) =
        session(&[hover(), start(""), request(3, "shutdown", json!(null)), hover()]);
    assert_eq!(
        (status, &said[0]["error"]["code"], &said[4]["error"]["code"]),
        (0, &json!(-32002), &json!(-32600))
    );
    assert_eq!(session(&[start(""), notification("exit", json!(null))]).0, 1);
}

#[test]
fn odd_changes_are_applied_or_logged() {
    let change = |version: u32, change: Value| {
        let params = json!({ "textDocument": { "uri": URI, "version": version }, "contentChanges": [change] });
        notification("textDocument/didChange", params)
    };
    let beyond = json!({ "start": { "line": 99, "character": 99 }, "end": { "line": u32::MAX, "character": 0 } });
    let (_, said) = session(&[
        start("nonsense"),
        change(2, json!(5)),
        change(3, json!({ "text": format!("\u{feff}{HEADER}{CLEAN}").replace('\n', "\r\n") })),
        change(4, json!({ "range": beyond, "text": "/* 😀 */ .global .u32 k;" })),
    ]);
    assert_eq!(said[2]["method"], "window/logMessage");
    let last = &said.last().unwrap()["params"];
    let found = last["diagnostics"].as_array().unwrap().iter();
    let found = found.map(|it| {
        format!("{} {}", it["code"].as_str().unwrap(), it["range"]["start"]["character"])
    });
    assert_eq!(
        (&last["version"], found.collect::<Vec<_>>().join(", ")),
        (&json!(4), "non-ascii-comment 3, conflicting-declaration 22".to_owned())
    );
}

#[test]
fn every_request_is_answered_at_every_keystroke() {
    let typed = ".entry k(.param .u64 p){ .reg .v2 .b32 %r<2>;L: @!p ld.v2.b32 {%r0.x,é},[k+4]; /* \" */ call (a),k,(b); }.section .a{b:.b32 b-L}";
    let mut input = vec![start(HEADER)];
    for (column, character) in (0..).zip(typed.chars()) {
        let here = &at(3, column)["position"];
        let change = json!({ "range": { "start": here, "end": here }, "text": character });
        let params = json!({ "textDocument": { "uri": URI, "version": column + 2 }, "contentChanges": [change] });
        input.push(notification("textDocument/didChange", params));
        let mut params = at(3, column + 1);
        (params["newName"], params["range"]) = (json!("n"), json!({ "start": here, "end": here }));
        params["context"] = json!({ "includeDeclaration": true, "diagnostics": [] });
        let methods =
            "hover completion definition references rename codeAction documentSymbol".split(' ');
        input.extend(methods.map(|it| request(2, &format!("textDocument/{it}"), params.clone())));
    }
    let project = Project::with(&[]);
    project.write("input", input.concat());
    let mut command = project.command("lsp");
    let said = String::from_utf8(
        command.stdin(std::fs::File::open(project.path("input")).unwrap()).output().unwrap().stdout,
    )
    .unwrap();
    assert_eq!(said.matches(r#""id":2,"#).count(), 7 * typed.chars().count());
    assert!(!said.contains("panicked") && !said.contains("-32602"));
}
