package dev.drover.acceptance.login;

import dev.drover.acceptance.harness.Command;
import dev.drover.router.login.ServerTls;
import java.io.IOException;
import java.nio.file.Path;

/** A self-signed certificate for the address 127.0.0.1 and no other name. */
public record Certificate(Path file, Path key) {
    public static Certificate create(Path folder, String name) throws IOException {
        Certificate made = new Certificate(folder.resolve(name + ".crt"), folder.resolve(name + ".key"));
        Command.of("openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", "/CN=" + name)
                .with("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-addext", "subjectAltName=IP:127.0.0.1")
                .with("-out", made.file.toString(), "-keyout", made.key.toString())
                .run()
                .orFail();
        return made;
    }

    ServerTls tls() {
        return ServerTls.fromPem(file, key);
    }
}
