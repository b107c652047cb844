package bench;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

/** A Spring Boot service with no web server. Its settings are in application.properties. */
@SpringBootApplication(proxyBeanMethods = false)
public class Main {
  public static void main(String[] args) {
    SpringApplication.run(Main.class, args);
  }
}
