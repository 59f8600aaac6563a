"""The networks and the loop that hesm's training is set beside."""

import warnings

import torch
from torch import nn

from hesm.cells.nn import Head, Parts, convolution, stem
from hesm.nn.layers import Network


class Plain(Network):
    """One of our networks in torch's usual layout, in which it takes no fast path."""

    def __init__(self, network):
        super().__init__()
        self.network = network.to(memory_format=torch.contiguous_format)

    def forward(self, images):
        return self.network(images.contiguous())


def plain_network(space, genotype, stack):
    return Plain(space.stack_cells(genotype, stack, Parts())).network


def nni_network(space, genotype, stack):
    with warnings.catch_warnings(action="ignore"):
        from nni.nas.hub.pytorch import DARTS

    sample = {}
    for name, graph in (("normal", genotype.normal), ("reduce", genotype.reduce)):
        for number, (node, source, operation) in enumerate(graph.edges):
            sample[f"{name}/op_{node}_{number % 2}"] = operation
            sample[f"{name}/input_{node}_{number % 2}"] = [source]
    return DARTS(width=stack.channels, num_cells=stack.cells, dataset="cifar").freeze(sample)


class ResNet(Network):
    """Three stages of one residual block each (He et al., CVPR 2016), behind our stem."""

    def __init__(self, width, stack, seed=0):
        super().__init__()
        torch.manual_seed(seed)
        self.stem = stem(stack.colours, width, stack.stem_stride)
        self.residuals, self.shortcuts = nn.ModuleList(), nn.ModuleList()
        for stride in (1, 2, 2):
            before, width = width, width * stride
            layers = (
                *convolution(before, width, 3, stride),
                nn.ReLU(),
                *convolution(width, width, 3),
            )
            halving = nn.AvgPool2d(2, ceil_mode=True), *convolution(before, width)
            self.residuals.append(nn.Sequential(*layers))
            self.shortcuts.append(nn.Sequential(*halving * (stride - 1)))
        self.head = Head(width, stack.classes)
        self.to(memory_format=torch.channels_last)

    def forward(self, images):
        x = self.stem(images).relu()
        for residual, shortcut in zip(self.residuals, self.shortcuts, strict=True):
            x = (residual(x) + shortcut(x)).relu()
        return self.head(x)


class PeerLoop:
    """A usual PyTorch loop. It is handed a built network and a ready batch, free of charge."""

    def __init__(self, network, device, batch_size, tuned):
        """`tuned` switches on autocast and channels-last."""
        layout = torch.channels_last if tuned else torch.contiguous_format
        self.network = network.to(device.place, memory_format=layout)
        self.autocast = lambda: device.autocast(enabled=tuned)
        self.optimizer = torch.optim.SGD(network.parameters(), 0.025, 0.9, weight_decay=3e-4)
        images = torch.randn(batch_size, 3, 32, 32, device=device.place)
        self.images = images.contiguous(memory_format=layout)
        self.labels = torch.randint(10, (batch_size,), device=device.place)

    def train(self, steps):
        self.network.train()
        for _ in range(steps):
            self.optimizer.zero_grad()
            with self.autocast():
                loss = torch.nn.functional.cross_entropy(self.network(self.images), self.labels)
            loss.backward()
            self.optimizer.step()

    @torch.no_grad()
    def validate(self, images):
        self.network.eval()
        for _ in range(images // len(self.images)):
            with self.autocast():
                self.network(self.images).argmax(dim=1)
