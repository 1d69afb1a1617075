// @ts-check
// An editor for the tests, built on the protocol's official library. It starts
// the agent named by its arguments, takes an Order on each line of stdin, and
// prints as JSON lines what the library makes of the agent's messages.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

/**
 * @typedef {object} Order
 * @property {string} [request] a method to call with params
 * @property {string} [notify] a method to notify with params
 * @property {any} [params]
 * @property {acp.RequestPermissionOutcome} [outcome] the answer to the oldest permission request
 */

/** @type {Array<(response: acp.RequestPermissionResponse) => void>} */
const questions = [];

/** @param {Record<string, unknown>} message */
const print = (message) => console.log(JSON.stringify(message));

const [program, ...args] = process.argv.slice(2);
const agent = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
agent.on("exit", (code) => process.exit(code ?? 1));

await acp
  .client({ name: "test-editor" })
  .onNotification(acp.methods.client.session.update, ({ params }) => print({ update: params.update }))
  .onRequest(acp.methods.client.session.requestPermission, ({ params }) => {
    print({ permission: params });
    return new Promise((answer) => questions.push(answer));
  })
  .connectWith(acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout)), async (connection) => {
    for await (const line of createInterface({ input: process.stdin })) {
      /** @type {Order} */
      const { request, notify, params, outcome } = JSON.parse(line);
      if (outcome) questions.shift()?.({ outcome });
      if (notify) await connection.notify(notify, params);
      if (request) {
        connection.request(request, params).then(
          (result) => print({ result }),
          (error) => print({ error: error.message }),
        );
      }
    }
  });
agent.stdin.end();
