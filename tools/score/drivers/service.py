"""Sells through psycopg, as package drivers describes."""
import os
import queue
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg

LAST, CALL = os.environ["UPDATE_LAST"] == "true", int(os.environ["CALL_MS"]) / 1000
UPDATE = "UPDATE stock SET n = n - %s WHERE id = %s"
pool = queue.Queue()
for _ in range(int(os.environ["POOL"])):
    pool.put(psycopg.connect(os.environ["DATABASE_URL"], autocommit=True))


class Sale(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        db = pool.get()
        try:
            with db.transaction():
                if not LAST:
                    db.execute(UPDATE, (1, 1))
                db.execute("INSERT INTO sales (n) VALUES (%s)", (1,))
                time.sleep(CALL)
                if LAST:
                    db.execute(UPDATE, (1, 1))
        finally:
            pool.put(db)
        self.send_response_only(204)
        self.end_headers()


ThreadingHTTPServer.request_queue_size = 64
server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Sale)
print("ready", flush=True)
server.serve_forever()
