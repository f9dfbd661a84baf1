package dev.drover.spring.scope;

import dev.drover.jdbc.KeyScope;
import dev.drover.jdbc.Shards;
import dev.drover.spring.ShardKey;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.StaticMethodMatcherPointcut;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.scheduling.annotation.AsyncAnnotationAdvisor;
import org.springframework.util.function.SingletonSupplier;

/**
 * Gives beans with {@link ShardKey} parameters their scopes. An ordered advisor could be outranked by a transaction's.
 * This has no order, so it runs after Spring has made its proxies, and puts the scope in front of all that they hold.
 */
public final class ShardKeyPostProcessor implements BeanPostProcessor {
    private final Supplier<Shards> shards;
    private final Supplier<ObservationRegistry> observations;

    public ShardKeyPostProcessor(Supplier<Shards> shards, Supplier<ObservationRegistry> observations) {
        this.shards = SingletonSupplier.of(shards)::obtain;
        this.observations = SingletonSupplier.of(observations)::obtain;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        Class<?> target = AopProxyUtils.ultimateTargetClass(bean);
        // A repository's own methods are on its proxy's interfaces, and not on its target.
        Stream<Class<?>> interfaces =
                bean instanceof Advised proxy ? Stream.of(proxy.getProxiedInterfaces()) : Stream.of();
        if (!isKeyed(target) && interfaces.noneMatch(ShardKeyPostProcessor::isKeyed)) {
            return bean;
        }
        Advisor advisor = new Scopes(target).advisor();
        if (bean instanceof Advised proxy && !proxy.isFrozen()) {
            proxy.addAdvisor(afterAsync(proxy.getAdvisors()), advisor);
            return bean;
        }
        ProxyFactory factory = new ProxyFactory(bean);
        factory.setProxyTargetClass(true);
        factory.addAdvisor(advisor);
        return factory.getProxy(target.getClassLoader());
    }

    /** The scope belongs on the thread that runs the method. */
    private static int afterAsync(Advisor[] advisors) {
        return IntStream.range(0, advisors.length)
                        .filter(index -> advisors[index] instanceof AsyncAnnotationAdvisor)
                        .max()
                        .orElse(-1)
                + 1;
    }

    /** Looks at every method of the type and its ancestors, so that a misplaced annotation fails at start-up. */
    private static boolean isKeyed(@Nullable Class<?> type) {
        if (type == null || !AnnotationUtils.isCandidateClass(type, ShardKey.class)) {
            return false;
        }
        long declared = Stream.of(declaredMethods(type))
                .filter(method -> Stream.of(method.getParameterAnnotations())
                        .flatMap(Stream::of)
                        .anyMatch(ShardKey.class::isInstance))
                .filter(method -> KeyedMethod.of(method).isPresent())
                .count();
        return declared > 0
                || isKeyed(type.getSuperclass())
                || Stream.of(type.getInterfaces()).anyMatch(ShardKeyPostProcessor::isKeyed);
    }

    private static Method[] declaredMethods(Class<?> type) {
        try {
            return type.getDeclaredMethods();
        } catch (NoClassDefFoundError optionalLibrary) {
            // Some libraries' beans have methods that name classes which the application doesn't have.
            return new Method[0];
        }
    }

    private final class Scopes extends StaticMethodMatcherPointcut implements MethodInterceptor {
        private final Class<?> target;
        private final Map<Method, Optional<KeyedMethod>> methods = new ConcurrentHashMap<>();

        Scopes(Class<?> target) {
            this.target = target;
        }

        Advisor advisor() {
            return new DefaultPointcutAdvisor(this, this);
        }

        @Override
        public boolean matches(Method method, Class<?> targetClass) {
            return keyed(method).isPresent();
        }

        @Override
        public @Nullable Object invoke(MethodInvocation call) throws Throwable {
            KeyedMethod method = keyed(call.getMethod()).orElseThrow();
            KeyScope scope = method.scope(shards.get(), call.getArguments());
            Observation observation = Observation.createNotStarted("drover.scope", observations.get())
                    .lowCardinalityKeyValue("method", method.name())
                    .start();
            try (Observation.Scope ignored = observation.openScope()) {
                return scope.<@Nullable Object, Throwable>call(call::proceed);
            } catch (Throwable failure) {
                observation.error(failure);
                throw failure;
            } finally {
                observation.stop();
            }
        }

        private Optional<KeyedMethod> keyed(Method called) {
            return methods.computeIfAbsent(
                    called,
                    method -> KeyedMethod.of(AopUtils.getMostSpecificMethod(method, target))
                            .or(() -> KeyedMethod.of(method)));
        }
    }
}
