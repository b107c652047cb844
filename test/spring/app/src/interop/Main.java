package interop;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import tools.jackson.databind.json.JsonMapper;

/** Starts, drives and stops one Spring Boot application for each test, all in one JVM. */
public class Main {
  record Command(String id, String scenario, Map<String, String> properties, String[] args) {}

  record Running(ConfigurableApplicationContext context, Scenario scenario) {}

  private static final JsonMapper JSON = new JsonMapper();
  private static final Map<String, Running> RUNNING = new ConcurrentHashMap<>();

  public static void main(String[] args) throws IOException {
    var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.setExecutor(Executors.newCachedThreadPool());
    server.createContext("/", Main::serve);
    server.start();
    System.out.println(server.getAddress().getPort());
    System.setOut(System.err);
    // Standard input closes however the tests end.
    System.in.transferTo(OutputStream.nullOutputStream());
    Runtime.getRuntime().halt(0);
  }

  private static void serve(HttpExchange exchange) throws IOException {
    int status = 200;
    String answer;
    try {
      var command = JSON.readValue(exchange.getRequestBody(), Command.class);
      answer = JSON.writeValueAsString(run(exchange.getRequestURI().getPath(), command));
    } catch (Throwable e) {
      var trace = new StringWriter();
      e.printStackTrace(new PrintWriter(trace));
      status = 500;
      answer = trace.toString();
    }
    exchange.sendResponseHeaders(status, 0);
    try (var body = exchange.getResponseBody()) {
      body.write(answer.getBytes(StandardCharsets.UTF_8));
    }
  }

  private static Object run(String path, Command command) throws Exception {
    switch (path) {
      case "/start" -> start(command);
      case "/stop" -> RUNNING.get(command.id()).context().close();
      case "/act" -> RUNNING.get(command.id()).scenario().act(command.args());
      case "/notes" -> {
        return RUNNING.get(command.id()).scenario().notes;
      }
      default -> throw new IllegalArgumentException(path);
    }
    return null;
  }

  // Spring Boot sets up the JVM's one logging system on each start.
  private static synchronized void start(Command command) throws ClassNotFoundException {
    var context = new SpringApplicationBuilder(Class.forName("interop." + command.scenario()))
        .properties(new HashMap<String, Object>(command.properties())).registerShutdownHook(false).run();
    RUNNING.put(command.id(), new Running(context, context.getBean(Scenario.class)));
  }
}
