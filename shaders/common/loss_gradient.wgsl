## The statements that make `loss` and `gradient` from a quad of logits `y` and their `goal`. Reference: `Loss::with_gradient`.
#if loss == "cross-entropy"
    let loss = goal * (log_mass - y);
    let gradient = exp(y - log_mass) - goal;
#elif loss == "logistic"
    let loss = max(y, vec4f()) + log(1 + exp(-abs(y))) - goal * y;
    let gradient = sigmoid_unit(y).value - goal;
#elif loss == "square"
    let loss = (y - goal) * (y - goal);
    let gradient = 2 * (y - goal);
#elif loss == "half-square"
    let loss = (y - goal) * (y - goal) / 2;
    let gradient = y - goal;
#elif loss == "absolute"
    let loss = abs(y - goal);
    let gradient = sign(y - goal);
#endif
