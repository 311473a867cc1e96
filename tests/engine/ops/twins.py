"""What `Ops.whole_unit` and `Ops.whole_pass` must compute, in plain torch."""

from engine.ops.types import PagedRows


def plain_whole_unit(ops, entry, unit, exit):
    def run(x, halo, lanes=None, frames=None):
        activated = x + entry.gain * (x * entry.frequency).sin().square()
        return ops.residual_unit(activated, x[:, unit.conv.halo :], unit, exit, halo=halo, keep_raw=False)[0]

    return run


def plain_whole_pass(ops, layers):
    def run(x, caches, pages, position):
        pages, position, size = pages.view(1, -1), position.view(1), caches.shape[-2]
        rows = PagedRows(pages, position, pages[0, position // size] * size + position % size)
        for layer, cache in zip(layers, caches, strict=True):
            qkv = ops.norm_linear(x, layer.attention_norm, layer.qkv)
            ops.add_linear(x, ops.paged_attention(qkv, layer.rotation, cache, rows), layer.out)
            ops.add_linear(x, ops.norm_gated(x, layer.mlp_norm, layer.gate_up), layer.down)
        return x

    return run
