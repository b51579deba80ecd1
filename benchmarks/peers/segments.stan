// The segment regression, with the missing labels summed out and no loop over rows in the density.
data {
  int<lower=2> K;
  int<lower=0> N;
  matrix[N, 1] x;
  vector[N] y;
  array[N] int<lower=1, upper=K> segment;
  int<lower=0> M;
  vector[M] x_unlabelled;
  vector[M] y_unlabelled;
  array[M] int<lower=1, upper=K> truth;  // Read only to score the draws.
}
transformed data {
  vector[K] counts = zeros_vector(K);
  for (n in 1:N) counts[segment[n]] += 1;
}
parameters {
  vector<lower=0>[K] alpha;
  simplex[K] theta;
  real<lower=0> slope_scale;
  vector<lower=0>[K] effect_scale;
  real intercept;
  real slope;
  sum_to_zero_vector[K] effect;
  real<lower=0> sigma;
}
model {
  alpha ~ gamma(1, 1);
  theta ~ dirichlet(alpha);
  slope_scale ~ inv_gamma(5, 5);
  effect_scale ~ inv_gamma(5, 5);
  intercept ~ normal(0, 10);
  slope ~ normal(0, slope_scale);
  effect ~ normal(0, effect_scale);
  sigma ~ normal(0, 10);

  vector[K] level = intercept + effect;
  target += dot_product(counts, log(theta));
  y ~ normal_id_glm(x, level[segment], [slope]', sigma);

  vector[M] residual = (y_unlabelled - slope * x_unlabelled) / sigma;
  vector[M] mixture = log(theta[1]) - square(residual - level[1] / sigma) / 2;
  for (k in 2:K) {
    mixture = log_sum_exp(mixture, log(theta[k]) - square(residual - level[k] / sigma) / 2);
  }
  target += sum(mixture) - M * log(sigma);
}
generated quantities {
  vector[K] f1;
  {
    vector[K] hits = zeros_vector(K);
    vector[K] sizes = zeros_vector(K);
    vector[K] log_theta = log(theta);
    for (m in 1:M) {
      real residual = y_unlabelled[m] - intercept - slope * x_unlabelled[m];
      int drawn = categorical_logit_rng(log_theta - square((residual - effect) / sigma) / 2);
      hits[drawn] += drawn == truth[m];
      sizes[drawn] += 1;
      sizes[truth[m]] += 1;
    }
    f1 = 2 * hits ./ sizes;
  }
}
