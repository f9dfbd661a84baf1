package dev.drover.shop.customer;

import dev.drover.spring.outbox.Outbox;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Email;
import jakarta.validation.constraints.NotBlank;
import jakarta.validation.constraints.Pattern;
import jakarta.validation.constraints.Size;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.http.HttpStatus;
import org.springframework.http.ProblemDetail;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

@RestController
class CustomerController {
    record SignUp(
            @NotBlank @Email @Size(max = 254) String email,

            @NotBlank @Pattern(regexp = "\\P{Cc}{1,200}", message = "must be up to 200 printable characters")
            String name) {}

    private final CustomerRepository customers;
    private final Outbox outbox;

    CustomerController(CustomerRepository customers, Outbox outbox) {
        this.customers = customers;
        this.outbox = outbox;
    }

    /** There is no key yet, so no scope: the id that the database draws decides the shard. */
    @PostMapping("/customers")
    @ResponseStatus(HttpStatus.CREATED)
    @Transactional
    Customer signUp(@Valid @RequestBody SignUp request) {
        Customer customer = customers.save(new Customer(request.email(), request.name()));
        outbox.publish(customer.getId(), "SignedUp", customer);
        return customer;
    }

    @ExceptionHandler(DataIntegrityViolationException.class)
    ProblemDetail emailTaken() {
        return ProblemDetail.forStatusAndDetail(HttpStatus.CONFLICT, "That email is taken.");
    }
}
