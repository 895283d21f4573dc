import com.sun.net.httpserver.HttpServer;
import java.net.*;
import java.sql.*;
import java.util.concurrent.*;

/** Sells through JDBC, as package drivers describes. */
public class Service {
    static final boolean LAST = Boolean.parseBoolean(System.getenv("UPDATE_LAST"));
    static final String UPDATE = "UPDATE stock SET n = n - ? WHERE id = 1";
    static final BlockingQueue<Connection> pool = new LinkedBlockingQueue<>();

    static int number(String name) {
        return Integer.parseInt(System.getenv(name));
    }

    static void write(Connection db, String sql) throws SQLException {
        try (PreparedStatement statement = db.prepareStatement(sql)) {
            statement.setInt(1, 1);
            statement.executeUpdate();
        }
    }

    static void sell() throws SQLException, InterruptedException {
        Connection db = pool.take();
        try {
            if (!LAST) write(db, UPDATE);
            write(db, "INSERT INTO sales (n) VALUES (?)");
            Thread.sleep(number("CALL_MS"));
            if (LAST) write(db, UPDATE);
            db.commit();
        } finally {
            db.rollback();
            pool.add(db);
        }
    }

    public static void main(String[] args) throws Exception {
        URI dsn = new URI(System.getenv("DATABASE_URL"));
        String[] login = dsn.getUserInfo().split(":");
        while (pool.size() < number("POOL")) {
            Connection db = DriverManager.getConnection("jdbc:postgresql://" + dsn.getHost() + ":" + dsn.getPort() + dsn.getPath(), login[0], login[1]);
            db.setAutoCommit(false);
            pool.add(db);
        }
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", number("PORT")), 64);
        server.setExecutor(Executors.newCachedThreadPool());
        server.createContext("/", exchange -> {
            int status = 204;
            try {
                sell();
            } catch (SQLException | InterruptedException e) {
                status = 500;
            }
            exchange.getRequestBody().close(); // or the server closes the connection
            exchange.sendResponseHeaders(status, -1);
            exchange.close();
        });
        server.start();
        System.out.println("ready");
    }
}
