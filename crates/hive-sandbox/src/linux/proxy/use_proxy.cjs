// Sends `fetch`, `http` and `https` through the proxy, in a Node.js that cannot do that itself.
"use strict";

if (!process.allowedNodeEnvironmentFlags.has("--use-env-proxy") && process.env.HTTP_PROXY) {
  const http = require("node:http");
  const https = require("node:https");
  const net = require("node:net");
  const tls = require("node:tls");
  const proxy = new URL(process.env.HTTP_PROXY);
  const direct = (process.env.NO_PROXY ?? "").split(",");

  const tunnel = (host, port, done) => {
    if (direct.includes(host) || `${host}:${port}` === proxy.host) {
      const socket = net.connect(port, host, () => done(null, socket.off("error", done)));
      socket.once("error", done);
      return;
    }
    const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
    const headers = { "proxy-authorization": `Basic ${btoa(`${proxy.username}:${proxy.password}`)}` };
    const createConnection = () => net.connect(proxy.port, proxy.hostname);
    http
      .request({ method: "CONNECT", path, headers, createConnection })
      .once("error", done)
      .once("connect", ({ statusCode, statusMessage }, socket) => {
        if (statusCode === 200) return done(null, socket);
        socket.destroy();
        done(new Error(`the proxy answered ${statusCode} ${statusMessage} for ${path}`));
      })
      .end();
  };

  const connect = (host, port, secure, done) =>
    tunnel(host, port, (error, socket) => {
      if (error || !secure) return done(error, socket);
      const servername = net.isIP(host) ? undefined : host;
      const stream = tls.connect({ ...secure, socket, host, servername }, () => done(null, stream.off("error", done)));
      stream.once("error", done);
    });

  http.Agent.prototype.createConnection = (options, done) =>
    options.socketPath ? net.connect(options) : void connect(options.host, options.port, null, done);
  https.Agent.prototype.createConnection = (options, done) => void connect(options.host, options.port, options, done);

  const plainFetch = globalThis.fetch;
  let dispatcher;
  globalThis.fetch = (input, init) => {
    // Making a `Headers` loads Node's HTTP client, which then names its default dispatcher.
    new Headers();
    dispatcher ??= new globalThis[Symbol.for("undici.globalDispatcher.1")].constructor({
      connect({ hostname, port, protocol }, done) {
        const secure = protocol === "https:" ? {} : null;
        connect(hostname.replace(/^\[|\]$/g, ""), port || (secure ? 443 : 80), secure, done);
      },
    });
    return plainFetch(input, { dispatcher, ...init });
  };
}
